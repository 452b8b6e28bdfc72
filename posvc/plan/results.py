"""A result, and the digest of all that makes it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any

from posvc.files import digest


@dataclass(eq=False)
class Result:
    """A stored result has its identity in its path. A view has a fixed path, and `shows` one."""

    rule: str
    wildcards: dict[str, Any]
    identity: str
    needs: tuple["Result", ...]
    versions: dict[str, str]  # of the code behind it and its needs
    arguments: dict[str, Any]  # for its script
    files: list[Path] = field(default_factory=list)  # of a stored result
    shows: dict[str, Any] = field(default_factory=dict)  # of a view

    def exists(self) -> bool:
        return bool(self.files) and all(map(Path.exists, self.files))

    def with_needs(self, seen: set["Result"] | None = None) -> Iterator["Result"]:
        """Itself and all that it is made from, each once."""
        seen = set() if seen is None else seen
        if self not in seen:
            seen.add(self)
            yield from (each for need in self.needs for each in need.with_needs(seen))
            yield self


class Arguments(dict[str, Any]):
    """A script's param. Snakemake records a param's repr, which here tells only what counts."""

    counted: object = None

    def __repr__(self) -> str:
        return repr(self.counted)


def portable(value: object) -> Any:
    """Key-sorted data with no paths or defaults: a moved folder or a new option is no change."""
    if value is None or isinstance(value, Path):
        return None
    if isinstance(value, str | int | float):
        return value
    if is_dataclass(value):
        given = (each for each in fields(value) if getattr(value, each.name) != each.default)
        value = {each.name: getattr(value, each.name) for each in given}
    if isinstance(value, Mapping):
        pairs = ((name, portable(value[name])) for name in sorted(value))
        return {name: item for name, item in pairs if item is not None}
    assert isinstance(value, Iterable)
    return [portable(item) for item in value]


def settings_digest(value: object, length: int = 12) -> str:
    return digest(portable(value), length)
