"""Fingerprints of the code behind a job, blind to comments, docstrings and layout."""

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path

from posvc.files import digest, read_versioned, write_versioned
from posvc.plan.code_scope import ASSETS, UNTRACKED, foreign_code
from posvc.plan.memo import FileMemo

PACKAGE = Path(__file__).resolve().parents[1]
VERSION = 1


class CodeFingerprints:
    """With `track` off, the fingerprints of the last run stand in for today's."""

    def __init__(self, memo: FileMemo, record: Path, track: bool) -> None:
        self._memo = memo
        self._recorded = {} if track else recorded_fingerprints(record)
        self.used: dict[str, str] = {}

    def of(self, rule: str, module: str, variant: str = "") -> str:
        """Fingerprint `module` and all that it imports, but for what other variants run."""
        name = f"{rule} {variant}".strip()
        if name not in self.used:
            self.used[name] = self._recorded.get(name) or digest(
                [self._closure(module, foreign_code(rule, variant)), self._assets(rule)]
            )
        return self.used[name]

    def _assets(self, rule: str) -> list[str]:
        return [self._memo.content(PACKAGE / folder) for folder in ASSETS.get(rule, ())]

    def _closure(self, root: str, without: tuple[str, ...]) -> dict[str, str]:
        found: dict[str, str] = {}
        waiting = [root]
        while waiting:
            module = waiting.pop()
            source = _source(module)
            if module in found or source is None or _within(module, UNTRACKED + without):
                continue
            found[module], imports = self._memo.get(source, _summarise)
            waiting += imports
        return found


def recorded_fingerprints(record: Path) -> dict[str, str]:
    return read_versioned(record, "code", VERSION)["stages"] if record.exists() else {}


def record_fingerprints(record: Path, used: dict[str, str]) -> None:
    write_versioned(record, "code", VERSION, {"stages": recorded_fingerprints(record) | used})


def _source(module: str) -> Path | None:
    stem = PACKAGE.joinpath(*module.split(".")[1:])
    return next((p for p in (stem / "__init__.py", stem.with_suffix(".py")) if p.is_file()), None)


def _within(module: str, packages: Iterable[str]) -> bool:
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


def _summarise(source: Path) -> tuple[str, list[str]]:
    tree = ast.parse(source.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [statement for statement in node.body if not _is_docstring(statement)]
    return digest(ast.unparse(tree)), sorted(m for m in _imports(tree) if m.startswith("posvc."))


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _imports(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
