"""The files that save_pretrained writes, as one folder in the hub's cache."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from posvc.backbones import hub
from posvc.backbones.hub import WEIGHT_FILES, HubFile
from posvc.errors import PosvcError
from posvc.settings.backbones import RANDOM_WEIGHTS, BackboneSettings

CONFIG = "config.json"
_INDEX = ".index.json"  # lists the shards of large weights
_WEIGHTS = tuple(name + ending for name in WEIGHT_FILES for ending in ("", _INDEX))


@dataclass(frozen=True)
class HubFolder:
    """A model's config, its weights, and those of `small_files` that its repository has."""

    settings: BackboneSettings
    check: Callable[[BackboneSettings, Path], None]
    small_files: tuple[str, ...]

    @property
    def instructions(self) -> str:
        return hub.instructions(str(self.settings.model))

    def fetch(self) -> None:
        if not self._complete():
            config = self._file(CONFIG)
            config.fetch()
            if found := config.find():  # before gigabytes of weights
                self.check(self.settings, found.parent)
            listed = hub.list_files(str(self.settings.model))
            names = [name for name in self.small_files if name in listed]
            if self.settings.weights != RANDOM_WEIGHTS:
                names += [name for name in _WEIGHTS if name in listed][:1]
            for name in names:
                self._file(name).fetch()
        for file in self._files():
            file.fetch()

    def find(self) -> Path | None:
        found = [file.find() for file in self._files()] if self._complete() else []
        return found[0].parent if found and found[0] else None

    def _complete(self) -> bool:
        return all(file.cached for file in self._files())

    def _files(self) -> list[HubFile]:
        """What the folder needs, as far as the files that are already here tell."""
        small = [file for name in self.small_files if (file := self._file(name)).cached]
        files = [self._file(CONFIG), *(small or [self._file(*self.small_files)])]
        if self.settings.weights == RANDOM_WEIGHTS:
            return files
        weights = self._file(*_WEIGHTS)
        shards = set()
        if (index := weights.cached) and index.name.endswith(_INDEX):
            shards = set(read_json(index).get("weight_map", {}).values())
        return [*files, weights, *map(self._file, sorted(shards))]

    def _file(self, *names: str) -> HubFile:
        return HubFile(str(self.settings.model), names)


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise PosvcError(
            f"Cannot read {path} ({error}). Get the model again, or save it with save_pretrained."
        ) from error
