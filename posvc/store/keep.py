"""The record of what `keep: auto` chose for a dataset, which cluster jobs and later runs follow."""

from pathlib import Path

from posvc.errors import PosvcError
from posvc.files import read_versioned, write_versioned

LEVELS = ("all", "flow", "features")  # from the most that is kept to the least
RECORD = "keep.json"
_KIND, _VERSION = "keep", 1


def most_kept(folder: Path, setting: str) -> str:
    """`folder` holds a dataset's results, and `setting` is its `keep`."""
    return (recorded_keep(folder) or LEVELS[0]) if setting == "auto" else setting


def recorded_keep(folder: Path) -> str | None:
    if not (record := folder / RECORD).exists():
        return None
    try:
        keep = read_versioned(record, _KIND, _VERSION).get("keep")
    except PosvcError:
        keep = None
    if keep not in LEVELS:
        raise PosvcError(f"Cannot read {record}. Delete it, and `keep: auto` chooses again.")
    return keep


def record_keep(folder: Path, keep: str) -> None:
    if recorded_keep(folder) != keep:
        write_versioned(folder / RECORD, _KIND, _VERSION, {"keep": keep})
