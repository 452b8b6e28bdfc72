"""The versions of the code that a results folder last ran with, for `track_code: false`."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from posvc.errors import PosvcError
from posvc.files import read_versioned, write_versioned

RECORD = "versions.json"  # in results/


def record_versions(record: Path, versions: Mapping[str, str]) -> None:
    with FileLock(record.with_name(f".{record.name}.lock")):
        before = {}
        with suppress(PosvcError):  # A damaged record is begun again.
            before = recorded_versions(record)
        if before != (now := {**before, **versions}):
            write_versioned(record, "versions", 1, {"units": now})


def recorded_versions(record: Path) -> dict[str, str]:
    return read_versioned(record, "versions", 1)["units"] if record.exists() else {}
