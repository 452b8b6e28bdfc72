"""Digests of the user's files, each worked out once for as long as the file stays as it is."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from posvc.errors import PosvcError
from posvc.files import digest, hash_file, read_versioned, write_versioned

T = TypeVar("T")

CACHE = Path(".snakemake/posvc/fingerprints.json")
ABSENT = "absent"


class Digests:
    """`cache` is the file that carries them from one run to the next."""

    def __init__(self, cache: Path | None = None) -> None:
        self._cache, self._changed = cache and cache.absolute(), False
        self._entries: dict[str, list[Any]] = {}
        with suppress(PosvcError):
            self._entries = read_versioned(cache, "fingerprints", 1)["files"] if cache else {}

    def save(self) -> None:
        if self._cache and self._changed:
            with suppress(OSError):  # the next plan only takes longer
                write_versioned(self._cache, "fingerprints", 1, {"files": self._entries})
            self._changed = False

    def cached(self, compute: Callable[[Path], T], path: Path) -> T:
        status, key = path.stat(), f"{compute.__name__} {path}"
        # ctime catches a replacement that kept both the size and the mtime.
        state = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        return self._entry(key, state, compute, path)

    def by_content(self, compute: Callable[[Path], T], path: Path) -> T:
        """For small files that are costly to work out, and that a reinstall moves."""
        key = f"{compute.__name__} {path.parent.name}/{path.name} {hash_file(path)}"
        return self._entry(key, "", compute, path)

    def content(self, path: Path) -> str:
        """Of the bytes of a file, or of all the files in a folder."""
        try:
            return self.cached(hash_file, path)
        except IsADirectoryError:
            files = filter(Path.is_file, path.rglob("*"))
            return digest({str(file.relative_to(path)): self.content(file) for file in files}, 24)
        except FileNotFoundError:
            return ABSENT  # the job that needs the file says where to get it
        except OSError as error:
            raise PosvcError(
                f"Cannot read {path}: {error.strerror}. Run again once it can be read."
            ) from error

    def _entry(self, key: str, state: str, compute: Callable[[Path], T], path: Path) -> T:
        if key not in self._entries or self._entries[key][0] != state:
            self._entries[key], self._changed = [state, compute(path)], True
        return self._entries[key][1]


def check_as_planned(planned: Mapping[Path, str], digests: Digests) -> None:
    """A result is named by these contents, and so must be made from them."""
    for path in (path for path, content in planned.items() if digests.content(path) != content):
        raise PosvcError(
            f"{path} has changed since this run was planned. Once it stays as it is, run the same "
            "command again. The finished work is kept."
        )
