"""Models on the Hugging Face hub, which stay in that library's own cache."""

import glob
import re
import shlex
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import huggingface_hub as hf
from huggingface_hub import constants
from huggingface_hub.errors import RepositoryNotFoundError

from posvc.downloads.checksums import verify
from posvc.errors import PosvcError
from posvc.files import read_versioned, write_versioned

T = TypeVar("T")

WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
VERSION = 1


@dataclass(frozen=True)
class HubFile:
    """The first of `names` that a model's repository has."""

    repository: str
    names: tuple[str, ...]

    @property
    def cached(self) -> Path | None:
        try:
            found = [hf.try_to_load_from_cache(self.repository, name) for name in self.names]
        except ValueError as error:
            raise PosvcError(
                f"'{self.repository}' is not the name of a model on the Hugging Face hub. "
                "Give a local file or folder as `weights`."
            ) from error
        return next((Path(path) for path in found if isinstance(path, str)), None)

    @property
    def instructions(self) -> str:
        return instructions(self.repository)

    def fetch(self) -> None:
        if not self.cached:
            listed = ask(self.repository, lambda: list_files(self.repository))
            download(self.repository, [self.choose(listed)])
        self.note_checksum()

    def choose(self, listed: Sequence[str]) -> str:
        for name in self.names:
            if name in listed:
                return name
        raise PosvcError(
            f"Cannot download {self.names[0]} of {self.repository}, which has no such file."
        )

    def note_checksum(self) -> None:
        """For a copy of the cache that has no links. Without the note, `find` then warns."""
        if (path := self.cached) is None or self._note(path).exists():
            return
        with suppress(Exception):
            name, commit = self._place(path)
            url = hf.hf_hub_url(self.repository, name, revision=commit)
            if checksum := self._checksum(path) or _as_checksum(hf.get_hf_file_metadata(url).etag):
                write_versioned(self._note(path), "checksum", VERSION, {"checksum": checksum})

    def find(self) -> Path | None:
        path = self.cached
        if path is None:
            return None
        checksum = self._checksum(path)
        if checksum is None:
            warnings.warn(f"{path} is not verified: no checksum came with it.", stacklevel=1)
        name, _ = self._place(path)
        again = shlex.join(["hf", "download", self.repository, name, "--force-download"])
        verify(path, checksum, f"It is damaged. Delete it, and run `{again}`.")
        return path

    def _checksum(self, path: Path) -> str | None:
        if (note := self._note(path)).exists():
            return read_versioned(note, "checksum", VERSION)["checksum"]
        # A snapshot links to blobs/<etag>, as the hub documents. With Xet, that is one more link,
        # to a file whose name is no checksum of ours.
        return _as_checksum(path.readlink().name) if path.is_symlink() else None

    def _note(self, path: Path) -> Path:
        name, commit = self._place(path)
        return notes(self.repository) / commit / f"{name}.json"

    def _place(self, path: Path) -> tuple[str, str]:
        """The name and the commit of a file in snapshots/<commit>/."""
        name = next(name for name in self.names if path.match(name))
        return name, path.parents[name.count("/")].name


def notes(repository: str) -> Path:
    """In the hub's folder for other libraries' files, so that they travel with HF_HOME."""
    return Path(constants.HF_ASSETS_CACHE, "posvc", repository)


def list_files(repository: str, commit: str | None = None) -> list[str]:
    """One try, with a time limit, which `list_repo_files` does not have."""
    model = hf.model_info(repository, revision=commit, timeout=constants.HF_HUB_ETAG_TIMEOUT)
    return [file.rfilename for file in model.siblings or ()]


def download(repository: str, names: Sequence[str], commit: str | None = None) -> Path:
    """The folder of the snapshot, which then holds `names`. With no commit, it is the latest."""

    def attempt() -> Path:
        patterns = list(map(glob.escape, names))
        folder = Path(hf.snapshot_download(repository, revision=commit, allow_patterns=patterns))
        # Once it cannot reach the hub, the client gives whatever the cache holds.
        if missing := [name for name in names if not (folder / name).exists()]:
            raise ConnectionError(f"{missing[0]} did not arrive")
        return folder

    return ask(repository, attempt, has_answered=True)


def ask(repository: str, attempt: Callable[[], T], has_answered: bool = False) -> T:
    """The hub's client tries again after only some faults, and in only some of its requests."""
    from posvc.downloads.retrying import patiently, reason

    try:
        if constants.HF_HUB_OFFLINE:
            raise ConnectionError("HF_HUB_OFFLINE is set")
        return patiently(attempt, repository, has_answered)
    # What the hub's client raises depends on its version and its HTTP library.
    except Exception as error:
        refused = isinstance(error, RepositoryNotFoundError)
        cure = " Check its name. If it is private or gated, run `hf auth login`." * refused
        raise PosvcError(
            f"Cannot download {repository} ({reason(error)}).{cure}\n{instructions(repository)}"
        ) from error


def instructions(repository: str) -> str:
    # A model's own folder is not enough: with Xet, it holds only links into the cache's blobs/.
    return (
        f"Run `hf download {repository} --cache-dir carry` on any machine, and copy everything in "
        f"carry/ into {constants.HF_HUB_CACHE} with `rsync -a` or `tar`, which keep its links."
    )


def _as_checksum(etag: str | None) -> str | None:
    """The hub's etag is a large file's SHA-256, and a small one's git blob id."""
    if etag and re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", etag):
        return f"{'git' if len(etag) == 40 else 'sha256'}:{etag}"
    return None
