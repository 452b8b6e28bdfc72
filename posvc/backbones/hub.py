"""Models on the Hugging Face hub, which stay in that library's own cache."""

import re
import shlex
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub as hf
from huggingface_hub import constants

from posvc.downloads.links import verify
from posvc.errors import PosvcError
from posvc.files import read_versioned, write_versioned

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
        """Download the file unless it is cached, and note the checksum that the hub states."""
        if path := self.cached:
            if self._checksum(path):
                return
        else:
            path = self._download()
        # Without the note, `find` falls back on the cache's own link, or else warns.
        with suppress(Exception):
            name, commit = self._place(path)
            url = hf.hf_hub_url(self.repository, name, revision=commit)
            if checksum := _as_checksum(hf.get_hf_file_metadata(url).etag):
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
        # In a cache that others filled, a snapshot links to blobs/<etag>, as the hub documents.
        # With Xet, that is one more link, to a file whose name is no checksum of ours.
        return _as_checksum(path.readlink().name) if path.is_symlink() else None

    def _note(self, path: Path) -> Path:
        """In the hub's folder for other libraries' files, so that it travels with HF_HOME."""
        name, commit = self._place(path)
        return Path(constants.HF_ASSETS_CACHE, "posvc", self.repository, commit, f"{name}.json")

    def _place(self, path: Path) -> tuple[str, str]:
        """The name and the commit of a file in snapshots/<commit>/."""
        name = next(name for name in self.names if path.match(name))
        return name, path.parents[name.count("/")].name

    def _download(self) -> Path:
        failures = []
        for name in self.names:
            try:
                with _asking(self.repository, name):
                    return Path(hf.hf_hub_download(self.repository, name))
            except PosvcError as error:
                failures.append(error)
        raise failures[0]


def list_files(repository: str) -> list[str]:
    with _asking(repository, "the list of files"):
        return hf.list_repo_files(repository)


def instructions(repository: str) -> str:
    # A model's own folder is not enough: with Xet, it holds only links into the cache's blobs/.
    return (
        f"Run `hf download {repository} --cache-dir carry` on any machine, and copy everything in "
        f"carry/ into {constants.HF_HUB_CACHE} with `rsync -a` or `tar`, which keep its links."
    )


@contextmanager
def _asking(repository: str, what: str) -> Iterator[None]:
    try:
        yield
    # What the hub's client raises depends on its version and its HTTP library.
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise PosvcError(
            f"Cannot download {what} of {repository} ({reason}).\n{instructions(repository)}"
        ) from error


def _as_checksum(etag: str | None) -> str | None:
    """The hub's etag is a large file's SHA-256, and a small one's git blob id."""
    if etag and re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", etag):
        return f"{'git' if len(etag) == 40 else 'sha256'}:{etag}"
    return None
