"""Digests of what a job depends on: settings, the user's files, and code."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

from posvc.errors import PosvcError
from posvc.files import digest, hash_file, read_versioned, write_versioned

T = TypeVar("T")

PACKAGE = Path(__file__).resolve().parents[1]
# Settings count by their values, and the others compute nothing that is stored.
UNTRACKED: tuple[str, ...] = (
    "settings",
    "errors",
    "files",
    "downloads",
    "machine",
    "progress",
    "plan",
)
UNTRACKED += ("report.status", "backbones.hub")
# In these, any text of two words or more is a message, wherever it is put together.
VIDEO_CODE = ("video", "flow", "backbones", "extraction", "store")
PROSE = re.compile(r"[A-Za-z]{2}[,.:]? [A-Za-z]{2}")


def portable(value: object) -> Any:
    """Key-sorted data with no paths or unset keys: a moved folder or a new option is no change."""
    if value is None or isinstance(value, Path):
        return None
    if isinstance(value, str | int | float):
        return value
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        pairs = ((name, portable(value[name])) for name in sorted(value))
        return {name: item for name, item in pairs if item is not None}
    assert isinstance(value, Iterable)
    return [portable(item) for item in value]


def settings_digest(value: object, length: int = 8) -> str:
    return digest(portable(value), length)


class Fingerprints:
    """What is worked out from a file is kept in `cache` until the file changes."""

    def __init__(self, cache: Path) -> None:
        self._cache, self._changed = cache, False
        self._entries: dict[str, list[Any]] = {}
        with suppress(PosvcError):
            self._entries = read_versioned(cache, "fingerprints", 1)["files"]

    def save(self) -> None:
        if self._changed:
            with suppress(OSError):  # the next plan only takes longer
                write_versioned(self._cache, "fingerprints", 1, {"files": self._entries})
            self._changed = False

    def cached(self, compute: Callable[[Path], T], path: Path) -> T:
        status, key = path.stat(), f"{compute.__name__} {path}"
        # ctime catches a replacement that kept both the size and the mtime.
        state = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        if key not in self._entries or self._entries[key][0] != state:
            self._entries[key], self._changed = [state, compute(path)], True
        return self._entries[key][1]

    def content(self, path: Path) -> str:
        """Of the bytes of a file, or of all the files in a folder."""
        try:
            return self.cached(hash_file, path)
        except IsADirectoryError:
            files = filter(Path.is_file, path.rglob("*"))
            return digest({str(file.relative_to(path)): self.content(file) for file in files}, 24)
        except OSError:
            return "unreadable"  # the job that needs the file says what is wrong with it

    def code(self, sources: Iterable[Path], without: Iterable[str] = ()) -> str:
        """Of `sources` and all of posvc that they import, blind to comments, layout and errors."""
        skipped = tuple(f"posvc.{name}." for name in (*UNTRACKED, *without))
        found: dict[Path, str] = {}
        waiting = list(sources)
        while waiting:
            if (source := waiting.pop()) not in found:
                found[source], imports = self.cached(summarise_code, source)
                tracked = (name for name in imports if not f"{name}.".startswith(skipped))
                waiting += [file for name in tracked for file in sources_of(name, "__init__.py")]
        return digest(sorted(found.values()))


def sources_of(module: str, pattern: str = "**/*.py") -> list[Path]:
    """The file of one of our modules, or the files in one of our packages."""
    stem = PACKAGE.parent.joinpath(*module.split("."))
    return list(filter(Path.is_file, [stem.with_suffix(".py"), *stem.glob(pattern)]))


def summarise_code(source: Path) -> tuple[str, list[str]]:
    if source.suffix != ".py":
        return hash_file(source), []
    is_video_code = any(source.is_relative_to(PACKAGE / name) for name in VIDEO_CODE)
    tree = _Unworded(is_video_code).visit(ast.parse(source.read_bytes()))
    return digest(ast.unparse(tree)), sorted(m for m in _imports(tree) if m.startswith("posvc."))


class _Unworded(ast.NodeTransformer):
    """Takes docstrings and the words of errors out of a syntax tree."""

    def __init__(self, all_prose: bool) -> None:
        self._all_prose = all_prose

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Expr(ast.Constant()):
                return None
            case ast.Raise(ast.Call(error)):
                return ast.Raise(error)
            case ast.JoinedStr() | ast.Constant(str()) if self._all_prose:
                parts = (n.value for n in ast.walk(node) if isinstance(n, ast.Constant))
                return ast.Constant("") if PROSE.search("xx".join(map(str, parts))) else node
        return self.generic_visit(node)


def _imports(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
