"""The record of each stage that trained a model, in order. Reading needs no torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from posvc.files import read_versioned, write_versioned
from posvc.models.folder.layout import HISTORY, check_file

VERSION = 2


def read_history(folder: Path) -> list[dict[str, Any]]:
    """Empty for a model that nothing trained. A stage's `training` and `clips` may be None."""
    path = folder / HISTORY
    if not path.exists():
        return []
    check_file(path)
    content = read_versioned(path, "history", VERSION)
    stages = list(content["stages"])
    if content["version"] == 1:  # which may not have recorded these
        return [{"training": None, "clips": None, "diagnostics": [], **each} for each in stages]
    return stages


def write_history(folder: Path, stages: Sequence[dict[str, Any]]) -> None:
    write_versioned(folder / HISTORY, "history", VERSION, {"stages": stages})
