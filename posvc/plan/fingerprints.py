"""Fingerprints of code, blind to comments, layout, the words of errors and Python's version."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path

from posvc.files import digest, hash_file
from posvc.store.digests import Digests

PACKAGE = Path(__file__).resolve().parents[1]
# Settings count by their values, and the others compute nothing that is stored.
UNTRACKED = ["settings", "errors", "files", "downloads", "machine", "progress", "plan", "upkeep"]
UNTRACKED += ["store.parts", "store.damage", "store.digests", "report.status"]
UNTRACKED += ["extraction.choices", "extraction.planned"]
# In these, any text of two words or more is a message, wherever it is put together.
VIDEO_CODE = ("video", "flow", "backbones", "extraction", "store")
PROSE = re.compile(r"[A-Za-z]{2}[,.:]? [A-Za-z]{2}")


def fingerprint(digests: Digests, sources: Iterable[Path], without: Iterable[str] = ()) -> str:
    """Of `sources`, and of all of posvc that they import but for the modules `without`."""
    skipped = tuple(f"posvc.{name}." for name in (*UNTRACKED, *without))
    found: dict[Path, str] = {}
    waiting = list(sources)
    while waiting:
        if (source := waiting.pop()) not in found:
            found[source], imports = _read(digests, source)
            waiting += [file for name, file in imports if not name.startswith(skipped)]
    return digest(sorted(found.values()))


@lru_cache(maxsize=1024)
def _read(digests: Digests, source: Path) -> tuple[str, list[tuple[str, Path]]]:
    """Once for each plan, though dozens of fingerprints cover the same file."""
    own, imports = digests.by_content(outline, source)
    return own, [(f"{name}.", file) for name in imports for file in sources_of(name, "__init__.py")]


def sources_of(module: str, pattern: str = "**/*.py") -> list[Path]:
    """The file of one of our modules, or the files in one of our packages."""
    stem = PACKAGE.parent.joinpath(*module.split("."))
    return list(filter(Path.is_file, [stem.with_suffix(".py"), *stem.glob(pattern)]))


def outline(source: Path) -> tuple[str, list[str]]:
    """The digest of one file, and the modules of ours that it imports."""
    if source.suffix != ".py":
        return hash_file(source), []
    all_prose = any(source.is_relative_to(PACKAGE / name) for name in VIDEO_CODE)
    return _outline(source.read_bytes(), all_prose)


@cache
def _outline(code: bytes, all_prose: bool) -> tuple[str, list[str]]:
    tree = ast.parse(code)
    return digest(_plain(tree, all_prose)), [m for m in _imports(tree) if m.startswith("posvc.")]


def _plain(node: object, all_prose: bool) -> object:
    """A syntax tree as data. `ast.dump` and `ast.unparse` differ from one Python to the next."""
    match node:
        case ast.Raise(ast.Call(error)):
            return ["Raise", _plain(error, all_prose)]
        case ast.JoinedStr() | ast.Constant(str()) if all_prose and PROSE.search(_text(node)):
            return "message"
        case ast.JoinedStr(parts):  # Some Pythons put empty text between the fields.
            return [_plain(part, all_prose) for part in parts if getattr(part, "value", 1) != ""]
        case ast.Constant(value):
            return ascii(value)
        case ast.AST():
            fields = {name: _plain(value, all_prose) for name, value in ast.iter_fields(node)}
            return [type(node).__name__, {name: value for name, value in fields.items() if value}]
        case list():
            return [_plain(each, all_prose) for each in node if not _is_docstring(each)]
    return node


def _text(node: ast.AST) -> str:
    return "xx".join(str(n.value) for n in ast.walk(node) if isinstance(n, ast.Constant))


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _imports(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
