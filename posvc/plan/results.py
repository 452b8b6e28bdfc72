"""A result, and the digest of all that makes it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import MISSING, Field, dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any

from posvc.files import digest

Data = dict[str, Any]


@dataclass(eq=False)
class Result:
    """A stored result has its identity in its `files`. A view has a fixed path, and `shows` one."""

    rule: str
    wildcards: Data
    identity: str
    needs: list["Result"]
    versions: dict[str, str]  # of the code behind it and its needs
    arguments: Data  # for its script
    files: list[Path] = field(default_factory=list)
    shows: Data = field(default_factory=dict)

    def exists(self) -> bool:
        return bool(self.files) and all(map(Path.exists, self.files))


class Arguments(Data):
    """A script's param. Snakemake records a param's repr, which here tells only what counts."""

    counted: object = None

    def __repr__(self) -> str:
        return repr(self.counted)


def with_needs(results: Iterable[Result], seen: set[Result] | None = None) -> Iterator[Result]:
    """Each once, after all that it is made from."""
    seen = set() if seen is None else seen
    for result in (each for each in results if each not in seen):
        seen.add(result)
        yield from (*with_needs(result.needs, seen), result)


def key_of(rule: str, wildcards: Any) -> tuple[str, ...]:
    return rule, *(f"{name}={value}" for name, value in sorted(wildcards.items()))


def portable(value: object) -> Any:
    """Key-sorted data with no paths or defaults: a moved folder or a new option is no change."""
    if value is None or isinstance(value, str | int | float | Path):
        return None if isinstance(value, Path) else value
    if type(value) is list and set(map(type, value)) == {str}:  # such as all ids of a split
        return value.copy()
    if is_dataclass(value):
        given = (each for each in fields(value) if getattr(value, each.name) != each.default)
        value = {each.name: _field(value, each) for each in given}
    if isinstance(value, Mapping):
        pairs = ((name, portable(value[name])) for name in sorted(value))
        return {name: item for name, item in pairs if item is not None}
    assert isinstance(value, Iterable)
    return [portable(item) for item in value]


def paths_in(value: object) -> list[Path]:
    """Those that `portable` leaves out of plain data."""
    if isinstance(value, Mapping | list | tuple):
        items = value.values() if isinstance(value, Mapping) else value
        return [path for item in items for path in paths_in(item)]
    return [value] if isinstance(value, Path) else []


def _field(settings: object, field: Field[Any]) -> object:
    value = getattr(settings, field.name)
    return ["null"] if value is None and field.default is not MISSING else value


def settings_digest(value: object, length: int = 12) -> str:
    return digest(portable(value), length)
