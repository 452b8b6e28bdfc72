"""The record of each stage that trained a model, in order. Reading needs no torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from posvc.files import read_versioned, write_versioned

HISTORY = "history.json"
VERSION = 1


def read_history(folder: Path) -> list[dict[str, Any]]:
    """Empty for a model that nothing trained."""
    path = folder / HISTORY
    return list(read_versioned(path, "history", VERSION)["stages"]) if path.exists() else []


def write_history(folder: Path, stages: Sequence[dict[str, Any]]) -> None:
    write_versioned(folder / HISTORY, "history", VERSION, {"stages": stages})
