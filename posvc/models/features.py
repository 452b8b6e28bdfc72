"""The features of several backbones, read as the batches that a model takes."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

from posvc.errors import PosvcError
from posvc.models.batch import Videos
from posvc.models.folder.recipe import Stream
from posvc.settings.families import Reads
from posvc.store.features import FeatureSet

CLIPS_PER_BATCH = 64  # outside training
_BATCH_CHANNELS = 2**22  # The clips of a model that reads whole frames take much memory each.
# Keys of a recipe that tell where its files lie, or what the hardware can do.
_INCIDENTAL = ("weights", "checksum", "path", "precision", "backend")


def feature_kind(stream: Stream) -> object:
    """Equal for features that one model can read, whatever machine and release made them."""

    def essence(value: object) -> object:
        if isinstance(value, Mapping):
            return {
                k: essence(v) for k, v in value.items() if v is not None and k not in _INCIDENTAL
            }
        return value.rpartition("/")[2] if isinstance(value, str) and ".py:" in value else value

    return essence(stream.recipe), re.findall(r"sha256:\w+", str(stream.producer.get("weights")))


def clips_per_batch(streams: Sequence[Stream], most: int) -> int:
    return max(1, min(most, _BATCH_CHANNELS // sum(stream.width for stream in streams)))


class FeatureStreams:
    """Keeps the clips that it has read, up to `cache_bytes`, and reads the rest each time."""

    def __init__(self, indexes: Sequence[Path], reads: Reads, cache_bytes: int = 0) -> None:
        self._sets = [FeatureSet(index) for index in indexes]
        self._readers = [each.map if reads == "map" else each.sequence for each in self._sets]
        self._cache: dict[str, list[np.ndarray]] = {}
        self._room = cache_bytes
        self.streams = tuple(
            Stream(s.map_width if reads == "map" else s.sequence_width, s.recipe, s.producer)
            for s in self._sets
        )

    def __contains__(self, clip: str) -> bool:
        return all(clip in features for features in self._sets)

    def present(self, clips: Iterable[str], split: str) -> list[str]:
        """Those of a split's clips that every stream has."""
        found = [clip for clip in clips if clip in self]
        if not found:
            folders = ", ".join(str(features.index.parent) for features in self._sets)
            raise PosvcError(
                f"No clip of the {split} split has features in {folders}. "
                "Add its videos, or mend those that were skipped."
            )
        return found

    def videos(self, clips: Sequence[str]) -> Videos:
        return Videos.of([self._read(clip) for clip in clips])

    def batches(
        self, clips: Sequence[str], device: torch.device
    ) -> Iterator[tuple[Sequence[str], Videos]]:
        size = clips_per_batch(self.streams, CLIPS_PER_BATCH)
        for start in range(0, len(clips), size):
            batch = clips[start : start + size]
            yield batch, self.videos(batch).to(device)

    def _read(self, clip: str) -> list[np.ndarray]:
        if clip in self._cache:
            return self._cache[clip]
        arrays = [read(clip) for read in self._readers]
        size = sum(array.nbytes for array in arrays)
        if size <= self._room:
            self._cache[clip] = arrays
            self._room -= size
        return arrays
