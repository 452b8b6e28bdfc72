"""What is worked out from the user's files, once for as long as they stay as they are."""

import hashlib
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from posvc.errors import PosvcError
from posvc.files import atomic, digest, hash_file, read_versioned, to_json, write_versioned

T = TypeVar("T")

CACHE = Path(".snakemake/posvc/fingerprints.json")
ABSENT = "absent"


class Digests:
    """`cache` is the file that carries them from one run to the next."""

    def __init__(self, cache: Path | None = None) -> None:
        self._cache, self._changed = cache and cache.absolute(), False
        self._entries: dict[str, list[Any]] = {}
        self._first: dict[str, str] = {}
        self._unsaved: dict[Path, list[bytes]] = {}
        with suppress(PosvcError):
            self._entries = read_versioned(cache, "fingerprints", 1)["files"] if cache else {}

    def save(self) -> None:
        if self._cache and self._changed:
            with suppress(OSError, PosvcError):  # the next plan only takes longer
                write_versioned(self._cache, "fingerprints", 1, {"files": self._entries})
            self._changed = False
        while self._unsaved:
            path, lines = self._unsaved.popitem()
            with suppress(OSError, PosvcError), atomic(path) as scratch, scratch.open("wb") as file:
                file.writelines(lines)

    def remembered(self, name: str, key: Callable[[], object], compute: Callable[[], T]) -> T:
        """Large JSON data, in a file of its own. `key` gives all that it is computed from."""
        if not self._cache:
            return compute()
        path, before = self._cache.with_name(f"remembered-{digest(name)}.jsonl"), _tried(key)
        with suppress(OSError), path.open("rb") as file:
            if file.readline() == _header(before, body := file.read()):
                return json.loads(body)
        value = compute()
        if before and _tried(key) == before:  # or its source was written to meanwhile
            body = json.dumps(value).encode()
            self._unsaved[path] = [_header(before, body), body]
        return value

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

    def first_content(self, path: Path) -> str:
        """The content when it was first asked for. A plan asks about each video several times."""
        if (name := str(path)) not in self._first:
            self._first[name] = self.content(path)
        return self._first[name]

    def _entry(self, key: str, state: str, compute: Callable[[Path], T], path: Path) -> T:
        if key not in self._entries or self._entries[key][0] != state:
            self._entries[key], self._changed = [state, compute(path)], True
        return self._entries[key][1]


def _tried(key: Callable[[], object]) -> str | None:
    """Whoever reads the file that fails here has the better message."""
    with suppress(OSError):
        return digest(key(), 64)
    return None


def _header(key: str | None, body: bytes) -> bytes:
    """Another version, another key and any damage all show as another header."""
    about = {"key": key, "sha256": hashlib.sha256(body).hexdigest()}
    return f"{to_json({'format': 'posvc-remembered', 'version': 1, **about})}\n".encode()


def check_as_planned(planned: Mapping[Path, str], digests: Digests) -> None:
    """A result is named by these contents, and so must be made from them."""
    for path in (path for path, content in planned.items() if digests.content(path) != content):
        raise PosvcError(
            f"{path} has changed since this run was planned. Once it stays as it is, run the same "
            "command again. The finished work is kept."
        )
