"""Remember what was worked out from a file until the file changes."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from posvc.errors import PosvcError
from posvc.files import digest, read_versioned, write_versioned

T = TypeVar("T")
VERSION = 1


class FileMemo:
    """Values of `compute(path)`, kept in `store` from one run to the next."""

    def __init__(self, store: Path) -> None:
        self._store = store
        self._changed = False
        try:
            self._entries: dict[str, list[Any]] = read_versioned(store, "memo", VERSION)["files"]
        except PosvcError:
            self._entries = {}

    def get(self, path: Path, compute: Callable[[Path], T]) -> T:
        status = path.stat()
        # ctime catches a replacement that kept both the size and the mtime.
        state = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        entry = self._entries.get(str(path))
        if entry is None or entry[0] != state:
            entry = self._entries[str(path)] = [state, compute(path)]
            self._changed = True
        return entry[1]

    def content(self, path: Path) -> str:
        """A digest of the bytes of a file, or of all the files in a folder."""
        if path.is_dir():
            files = [file for file in path.rglob("*") if file.is_file()]
            return digest({str(file.relative_to(path)): self.content(file) for file in files}, 24)
        try:
            return self.get(path, _hash_bytes)
        except OSError:
            # The job that needs the file says what is wrong with it.
            return "unreadable"

    def save(self) -> None:
        if self._changed:
            write_versioned(self._store, "memo", VERSION, {"files": self._entries})


def _hash_bytes(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]
