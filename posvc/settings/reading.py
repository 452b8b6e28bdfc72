"""Reading a config file, and refusing what a YAML parser would drop in silence or choke on."""

import json
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from posvc.errors import PosvcError

MOST_BYTES = 1_000_000
MOST_VALUES = 100_000  # with every alias written out
MOST_LEVELS = 50
MOST_CHARACTERS = 10_000  # of one key or value
MOST_DIGITS = 18

_TOO_MANY = f"holds over {MOST_VALUES:,} values once its aliases are written out. Use fewer."
_TOO_DEEP = f"is nested over {MOST_LEVELS} levels deep, or an alias holds itself. Flatten it."
_CURES = {  # by what stands on the line of a syntax error, or on the one before
    "```": "Remove the lines of ``` around it.",
    "\xa0": "It has a no-break space, as text copied from a web page may. Type a plain one.",
    "\t": "Write spaces in place of tabs.",
    " // ": "JSON has no comments, and YAML's begin with #.",
}
# The parsers let these through from an impossible date, or from a tag such as `!!int x`.
_BAD_VALUE = ValueError, LookupError, AttributeError, TypeError, OverflowError, AssertionError
_FAST_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def read_own(path: Path) -> dict[str, Any]:
    """A file that ships with posvc. The tests check it, so that not every start has to."""
    return dict(yaml.load(path.read_bytes(), _FAST_LOADER))


def read_yaml(path: Path) -> dict[str, Any]:
    """The keys and values of a YAML or JSON file."""
    text = _read_text(path)
    try:
        content = _load(text, path)
    except yaml.MarkedYAMLError as error:
        raise PosvcError(_syntax_problem(error, text, path)) from None
    except yaml.reader.ReaderError as error:
        raise PosvcError(
            f"{path} holds the control character U+{error.character:04X}. Remove it."
        ) from None
    except _BAD_VALUE as error:
        raise PosvcError(f"Cannot read a value in {path} ({error}). Put it in quotes.") from None
    if not isinstance(content, dict):
        raise PosvcError(f"{path} must hold keys and values, such as 'dataset: msvd'.")
    return plain_config(content, str(path))


def plain_config(config: Mapping[Any, Any], source: str = "The config") -> dict[str, Any]:
    """A copy within the limits whose keys are all text, whichever parser made `config`."""
    values = count(1)

    def copy(value: object, keys: tuple[str, ...]) -> Any:
        if next(values) > MOST_VALUES:
            raise PosvcError(f"{source} {_TOO_MANY}")
        if len(keys) > MOST_LEVELS:
            raise PosvcError(f"{source} {_TOO_DEEP}")
        if isinstance(value, Mapping):
            names = [name(key, keys) for key in value]
            return {n: copy(v, (*keys, n)) for n, v in zip(names, value.values(), strict=True)}
        if isinstance(value, list | tuple | set):
            return [copy(item, (*keys, str(index))) for index, item in enumerate(value)]
        if problem := _value_problem(value):
            raise PosvcError(f"{source} has {problem}, at '{'.'.join(keys)}'. Correct it.")
        return value

    def name(key: object, keys: tuple[str, ...]) -> str:
        key = copy(key, keys)
        if isinstance(key, bool) or not isinstance(key, str | int | float):
            raise PosvcError(
                f"{source} has a key that reads as {key!r} and not as text, "
                f"under '{'.'.join(keys) or 'the top level'}'. Put it in quotes."
            )
        return str(key)

    return dict(copy(config, ()))


def _value_problem(value: object) -> str | None:
    if isinstance(value, int) and abs(value) >= 10**MOST_DIGITS:
        return f"a number of over {MOST_DIGITS} digits"
    if isinstance(value, str) and any(c == "\0" or "\ud800" <= c <= "\udfff" for c in value):
        return "an escape that stands for no character"
    return None


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise PosvcError(f"Cannot read {path} ({error.strerror}). Check the path.") from None
    if len(content) > MOST_BYTES:
        raise PosvcError(f"{path} is over {MOST_BYTES:,} bytes. Check that it is a config file.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise PosvcError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def _load(text: str, path: Path) -> object:
    """As Snakemake does: JSON if it is JSON, and otherwise YAML 1.1, by PyYAML."""
    try:
        content = json.loads(text)
    except (ValueError, RecursionError):
        _check_size(text, _FAST_LOADER, path)
        content = yaml.load(text, _FAST_LOADER)
    else:
        # Only YAML's parsers know lines. They take no tabs, and the C one no surrogate pairs.
        text = text.replace("\t", " ")
        _check_size(text, yaml.SafeLoader, path)
    if content:
        _check_keys(text, path)
    return content


def _check_keys(text: str, path: Path) -> None:
    """PyYAML keeps the last of two equal keys, where ruamel.yaml refuses them."""
    from ruamel.yaml import YAML
    from ruamel.yaml.constructor import DuplicateKeyError
    from ruamel.yaml.error import MarkedYAMLError

    try:
        tree = YAML(typ="safe", pure=True).compose(text)
        # `safe` finds 1.1 beside 1.10, but passes over a mapping with a merge. `base` reads text.
        for kind in "base", "safe":
            YAML(typ=kind, pure=True).constructor.construct_document(tree)
    except DuplicateKeyError as error:
        key = error.problem.partition(" with value ")[0].removeprefix("found duplicate key ")
        raise PosvcError(
            f"{path} has the key {key} twice, the second time on line "
            f"{error.problem_mark.line + 1}. That would replace the first, so join them into one."
        ) from None
    except MarkedYAMLError as error:
        raise PosvcError(_syntax_problem(error, text, path)) from None


def _check_size(text: str, loader: Any, path: Path) -> None:
    """Event by event, since building the tree could overflow the stack or the memory."""
    found = 0
    inside: list[tuple[str | None, int]] = []  # each open collection's anchor, and `found` there
    sizes: dict[str | None, int] = {}  # by anchor
    for event in yaml.parse(text, loader):
        if isinstance(event, yaml.CollectionStartEvent):
            inside.append((event.anchor, found))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = inside.pop()
            sizes[anchor] = found - start
        alias = event.anchor if isinstance(event, yaml.AliasEvent) else ""
        found += sizes.get(alias, 1) if isinstance(event, yaml.NodeEvent) else 0
        if len(inside) > MOST_LEVELS or alias in dict(inside):
            raise PosvcError(f"{path} {_TOO_DEEP}")
        if found > MOST_VALUES:
            raise PosvcError(f"{path} {_TOO_MANY}")
        if event.start_mark and len(getattr(event, "value", "")) > MOST_CHARACTERS:
            raise PosvcError(
                f"{path}, line {event.start_mark.line + 1}: a value is over "
                f"{MOST_CHARACTERS:,} characters. Shorten it."
            )


def _syntax_problem(error: Any, text: str, path: Path) -> str:
    mark = error.problem_mark or error.context_mark
    number = mark.line if mark else 0
    line = " ".join(["", *text.splitlines()[max(0, number - 1) : number + 1]])
    problem = ", ".join(filter(None, (error.context, error.problem)))
    cure = "Check its indentation, and put text that holds ': ' or '\\' in single quotes."
    cure = next((own for sign, own in _CURES.items() if sign in line), cure)
    return f"{path}, line {number + 1}, is not valid YAML or JSON ({problem[:200]}). {cure}"
