"""Checksums, written `sha256:HEX`, `md5:HEX` or `git:HEX` (a blob id). A prefix will do."""

import hashlib
from functools import cache
from pathlib import Path

from posvc.errors import PosvcError
from posvc.files import file_state

LARGE_FILE_BYTES = 2**24  # A smaller one could be read and rewritten within one tick of its date.


def verify(path: Path, expected: str | None, cure: str) -> None:
    if found := other_checksum(path, expected):
        raise PosvcError(f"{path} has the checksum {found}, not {expected}. {cure}")


def other_checksum(path: Path, expected: str | None) -> str | None:
    """The file's checksum, if it is not the expected one."""
    if expected is None:
        return None
    found = file_checksum(path, expected.partition(":")[0])
    return None if found.startswith(expected.lower()) else found


def file_checksum(path: Path, kind: str = "sha256") -> str:
    """Loading a backbone asks several times, so a large file is read again only once it changes."""
    if path.stat().st_size < LARGE_FILE_BYTES:
        return _checksum(path, kind)
    return _remembered_checksum(path, kind, file_state(path))


@cache
def _remembered_checksum(path: Path, kind: str, state: object) -> str:
    return _checksum(path, kind)


def _checksum(path: Path, kind: str) -> str:
    name, header = ("sha1", f"blob {path.stat().st_size}\0") if kind == "git" else (kind, "")
    start = hashlib.new(name, header.encode(), usedforsecurity=False)
    with path.open("rb") as file:
        return f"{kind}:{hashlib.file_digest(file, lambda: start).hexdigest()}"
