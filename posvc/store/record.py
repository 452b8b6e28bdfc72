"""The versions of the code that a results folder last ran with, for `track_code: false`."""

from collections.abc import Mapping
from pathlib import Path

from filelock import FileLock

from posvc.files import read_versioned, write_versioned

RECORD = "versions.json"  # in results/


def record_versions(record: Path, versions: Mapping[str, str]) -> None:
    with FileLock(record.with_name(f".{record.name}.lock")):
        if (before := recorded_versions(record)) != (now := {**before, **versions}):
            write_versioned(record, "versions", 1, {"units": now})


def recorded_versions(record: Path) -> dict[str, str]:
    return read_versioned(record, "versions", 1)["units"] if record.exists() else {}
