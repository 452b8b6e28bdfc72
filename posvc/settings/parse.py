"""From layers of plain data to typed settings, with messages that name the key and the cure."""

import difflib
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import MISSING, Field, fields, is_dataclass
from functools import cache
from typing import Any, TypeVar, cast, get_args, get_type_hints

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from posvc.errors import PosvcError

T = TypeVar("T")
Keys = tuple[str, ...]  # from the top of the data down


def overlay(*layers: Mapping[str, Any] | None) -> dict[str, Any]:
    """Later layers win. Mappings merge, but one that names another `type` starts afresh."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in (layer or {}).items():
            below = merged.get(key)
            if isinstance(value, Mapping):
                merges = isinstance(below, dict) and _same_type(below, value)
                merged[key] = overlay(below if merges else None, value)
            else:
                merged[key] = value
    return merged


def parse(kind: type[T], data: object, where: str = "") -> T:
    """Check `data` against `kind`. `where` is the dotted key at which it stands.

    A null that its key cannot hold gives the key its default, so it undoes what a preset set.
    """
    try:
        return cast(T, _adapter(kind).validate_python(data))  # type: ignore[arg-type]
    except ValidationError as error:
        problems = error.errors()
        nulls = (tuple(_written_path(data, each)) for each in problems if each["input"] is None)
        if unset := {path for path in nulls if _has_default(kind, path)}:
            return parse(kind, _without(data, unset), where)
        # A misspelt key also shows as a missing one; only the misspelling helps.
        unknown = [problem for problem in problems if _is_unknown_key(problem)]
        lines = (_describe(kind, data, problem, where) for problem in unknown or problems)
        raise PosvcError("\n".join(dict.fromkeys(lines))) from None


def pick(known: Mapping[str, T], name: str, what: str, where: str = "") -> T:
    if name not in known:
        place = f" in {where}" if where else ""
        raise PosvcError(f"Unknown {what} '{name}'{place}. {suggestion(name, known)}")
    return known[name]


def suggestion(name: str, known: Iterable[str]) -> str:
    names = sorted(known)
    lowered = {each.lower(): each for each in names}
    nearest = difflib.get_close_matches(name.lower(), lowered, n=1, cutoff=0.5)
    if nearest:
        return f"Did you mean '{lowered[nearest[0]]}'?"
    return f"Choose from: {', '.join(names)}."


def _same_type(below: Mapping[str, Any], above: Mapping[str, Any]) -> bool:
    return "type" not in above or above["type"] == below.get("type")


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _is_unknown_key(problem: ErrorDetails) -> bool:
    return problem["type"] in ("unexpected_keyword_argument", "extra_forbidden")


def _written_path(data: object, problem: ErrorDetails) -> Iterator[str]:
    """Pydantic's location, less the names that it gives to the branches of a union."""
    for part in problem["loc"]:
        if isinstance(data, list | tuple):
            data = dict(enumerate(data))
        if isinstance(data, Mapping) and part in data:
            data = data[part]
            yield str(part)
    if problem["type"] == "missing":
        yield str(problem["loc"][-1])


def _describe(kind: type, data: object, problem: ErrorDetails, where: str) -> str:
    path = tuple(_written_path(data, problem))
    key = ".".join([where, *path] if where else path)
    if _is_unknown_key(problem):
        return f"Unknown key '{key}'. {suggestion(path[-1], _fields_at(kind, path[:-1]))}"
    if problem["type"] == "missing":
        return f"The key '{key}' is missing. Add it."
    if problem["input"] is None:
        return f"The key '{key}' has no value. Give it one, or remove it."
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}"
    return f"{key}: {problem['msg']}, not {reprlib.repr(problem['input'])}."


def _has_default(kind: object, path: Keys) -> bool:
    field = _fields_at(kind, path[:-1]).get(path[-1]) if path else None
    return field is not None and (field.default, field.default_factory) != (MISSING, MISSING)


def _without(data: object, paths: set[Keys], at: Keys = ()) -> object:
    if isinstance(data, list | tuple):
        return [_without(item, paths, (*at, str(index))) for index, item in enumerate(data)]
    if isinstance(data, Mapping):
        kept = (key for key in data if (*at, str(key)) not in paths)
        return {key: _without(data[key], paths, (*at, str(key))) for key in kept}
    return data


def _fields_at(kind: object, path: Keys) -> dict[str, Field[Any]]:
    """The keys that are valid at the end of `path`, which may pass through mappings."""
    owners = list(_dataclasses_in(kind))
    for step in path:
        inner = [get_type_hints(owner).get(step) for owner in owners]
        owners = [found for hint in inner for found in _dataclasses_in(hint)] or owners
    return {field.name: field for owner in owners for field in fields(owner)}


def _dataclasses_in(hint: object) -> Iterator[Any]:
    if is_dataclass(hint):
        yield hint
    for argument in get_args(hint):
        yield from _dataclasses_in(argument)
