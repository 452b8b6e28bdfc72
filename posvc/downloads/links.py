"""Files that are downloaded once, verified, and then read with no network."""

import hashlib
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from posvc.errors import PosvcError
from posvc.files import atomic, digest, expand_home, file_state

LARGE_FILE_BYTES = 2**24  # A smaller one could be read and rewritten within one tick of its date.


def home() -> Path:
    return expand_home(os.environ.get("POSVC_HOME") or "~/.cache/posvc")


@dataclass(frozen=True)
class Download:
    url: str
    checksum: str | None = None  # `sha256:HEX` or `git:HEX` (a blob id); a prefix will do

    @property
    def path(self) -> Path:
        # Many files are called model.pt, so each address has a folder of its own.
        name = PurePosixPath(urlsplit(self.url).path).name or "download"
        return home() / "downloads" / digest(self.url, 8) / name

    @property
    def instructions(self) -> str:
        return f"Get {self.url} on any machine and save it as {self.path}."

    def find(self) -> Path | None:
        """The verified file, if it has been downloaded."""
        return self.fetch() if self.path.exists() else None

    def fetch(self) -> Path:
        """Download the file unless it is there, and verify it either way."""
        if self.path.exists():
            verify(self.path, self.checksum, f"Delete it. {self.instructions}")
            return self.path
        import pooch

        try:
            with atomic(self.path) as scratch:
                pooch.HTTPDownloader(timeout=60)(self.url, str(scratch), None)
                if mismatch := _mismatch(scratch, self.checksum):
                    raise OSError(f"what arrived {mismatch}")
        except OSError as error:
            raise PosvcError(
                f"Cannot download {self.path.name} ({error}).\n{self.instructions}"
            ) from error
        return self.path


def verify(path: Path, checksum: str | None, cure: str) -> None:
    if mismatch := _mismatch(path, checksum):
        raise PosvcError(f"{path} {mismatch}. {cure}")


def file_checksum(path: Path, kind: str = "sha256") -> str:
    """Loading a backbone asks several times, so a large file is read again only once it changes."""
    if path.stat().st_size < LARGE_FILE_BYTES:
        return _checksum(path, kind)
    return _remembered_checksum(path, kind, file_state(path))


@cache
def _remembered_checksum(path: Path, kind: str, state: object) -> str:
    return _checksum(path, kind)


def _checksum(path: Path, kind: str) -> str:
    header = f"blob {path.stat().st_size}\0".encode()
    start = hashlib.sha1(header, usedforsecurity=False) if kind == "git" else hashlib.sha256()
    with path.open("rb") as file:
        return f"{kind}:{hashlib.file_digest(file, lambda: start).hexdigest()}"


def _mismatch(path: Path, checksum: str | None) -> str | None:
    if checksum is None:
        return None
    found = file_checksum(path, checksum.partition(":")[0])
    if found.startswith(checksum.lower()):
        return None
    return f"has the checksum {found}, not {checksum}"
