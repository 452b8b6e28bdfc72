"""The files that save_pretrained writes, as one folder in the hub's cache."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from posvc.downloads import hub
from posvc.downloads.hub import WEIGHT_FILES, HubFile
from posvc.errors import PosvcError
from posvc.files import read_versioned, write_versioned

CONFIG = "config.json"
_INDEX = ".index.json"  # lists the shards of large weights
_KIND, _VERSION = "listing", 1


@dataclass(frozen=True)
class HubFolder:
    """A model's config, its weights, and those of `parts` and `extras` that its repository has.

    Other programs leave some of these in the cache, and only the repository's list of files tells
    whether that is all. Until the hub has given that list, one file of each part will do.
    """

    repository: str
    check: Callable[[Path], None]  # of the small files, before gigabytes of weights
    has_weights: bool
    parts: tuple[tuple[str, ...], ...]
    extras: tuple[str, ...] = ()
    weight_files: tuple[str, ...] = WEIGHT_FILES

    @property
    def instructions(self) -> str:
        return hub.instructions(self.repository)

    def fetch(self) -> None:
        # Weights that are here keep their commit: newer ones would give other features.
        anchor = self._file(*self._weights if self.has_weights else [CONFIG]).cached
        commit = anchor.parent.name if anchor else None
        listing = partial(hub.list_files, self.repository, commit)
        if not self._whole():
            self._complete(hub.ask(self.repository, listing), commit)
        elif self._listed() is None:
            with suppress(Exception):  # With no network, what looks whole is used as it is.
                self._complete(listing(), commit)

    def find(self) -> Path | None:
        found = [file.find() for file in self._files()] if self._whole() else []
        return found[0].parent if found and found[0] else None

    def _complete(self, listed: list[str], commit: str | None) -> None:
        small = [self._file(CONFIG).choose(listed), *(n for n in self._small if n in listed)]
        folder = hub.download(self.repository, small, commit)
        with suppress(OSError):  # The cache may be somebody else's.
            write_versioned(self._listing(folder), _KIND, _VERSION, {"files": listed})
        self.check(folder)
        if self.has_weights:
            if not (weights := self._file(*self._weights)).cached:
                hub.download(self.repository, [weights.choose(listed)], folder.name)
            if shards := self._shards():
                hub.download(self.repository, shards, folder.name)
        for file in self._files():
            file.note_checksum()

    def _whole(self) -> bool:
        return all(file.cached for file in self._files())

    def _files(self) -> list[HubFile]:
        """What the folder needs, as far as is known here."""
        if (listed := self._listed()) is None:
            small = [file for name in self._small if (file := self._file(name)).cached]
            small += [self._file(*part) for part in self.parts]
        else:
            small = [self._file(name) for name in self._small if name in listed]
        weights = [self._file(*self._weights), *map(self._file, self._shards())]
        return [self._file(CONFIG), *small, *(weights if self.has_weights else ())]

    def _shards(self) -> list[str]:
        index = self._file(*self._weights).cached
        if not (index and index.name.endswith(_INDEX)):
            return []
        return sorted(set(read_json(index).get("weight_map", {}).values()))

    def _listed(self) -> list[str] | None:
        config = self._file(CONFIG).cached
        if not (config and (note := self._listing(config.parent)).exists()):
            return None
        return list(read_versioned(note, _KIND, _VERSION)["files"])

    def _listing(self, snapshot: Path) -> Path:
        return hub.notes(self.repository) / f"{snapshot.name}.json"

    @property
    def _weights(self) -> list[str]:
        return [name + ending for name in self.weight_files for ending in ("", _INDEX)]

    @property
    def _small(self) -> list[str]:
        return [name for names in (*self.parts, self.extras) for name in names]

    def _file(self, *names: str) -> HubFile:
        return HubFile(self.repository, names)


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise PosvcError(
            f"Cannot read {path} ({error}). Get the model again, or save it with save_pretrained."
        ) from error
