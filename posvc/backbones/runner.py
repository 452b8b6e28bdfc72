"""From a stream of clips to their features, with batches that span clips."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from posvc.backbones.base import Backbone, Window
from posvc.backbones.batching import Batcher
from posvc.backbones.prefetch import prefetch
from posvc.errors import PosvcError

# Tiny windows would take a whole shard to fill a batch, and no clip would be saved before that.
_MOST_WAITING = 1024


@dataclass(frozen=True)
class ClipFrames:
    """A clip of `length` frames. `read` is called once, with rising indices, and yields those."""

    id: str
    length: int
    read: Callable[[Sequence[int]], Iterable[np.ndarray]]


@dataclass(frozen=True)
class ClipFeatures:
    id: str
    sequence: np.ndarray  # float32 (at most steps, channels)
    map: np.ndarray  # float32 (map channels, grid, grid), the mean over the sequence's steps


@dataclass(frozen=True)
class ClipFailure:
    id: str
    reason: str


@dataclass(frozen=True)
class _Loaded:
    tensor: Tensor
    keep: list[int]


@dataclass(frozen=True)
class _ClipEnd:
    id: str


_Item = _Loaded | _ClipEnd | ClipFailure


def extract(
    backbone: Backbone, clips: Iterable[ClipFrames | ClipFailure], steps: int, grid: int
) -> Iterator[ClipFeatures | ClipFailure]:
    """Yield each clip's features, or why it could not be read, in the order of `clips`.

    On a GPU, another thread reads and preprocesses the next batches in the meantime.
    """
    batcher = Batcher(backbone, grid)
    loaded = (item for clip in clips for item in _load(backbone, clip, steps))
    groups = _fill_batches(loaded, batcher)
    if backbone.device.type == "cuda":
        groups = prefetch(groups, ahead=2)
    parts: list[tuple[np.ndarray, np.ndarray]] = []
    for group in groups:
        encoded = iter(batcher.encode([item.tensor for item in group if isinstance(item, _Loaded)]))
        for item in group:
            if isinstance(item, _Loaded):
                vectors, maps = next(encoded)
                parts.append((vectors.numpy()[item.keep], maps.numpy()[item.keep]))
            else:
                yield item if isinstance(item, ClipFailure) else _join(item.id, parts, backbone)
                parts = []


def _load(backbone: Backbone, clip: ClipFrames | ClipFailure, steps: int) -> Iterator[_Item]:
    if isinstance(clip, ClipFailure):
        yield clip
        return
    try:
        for window, frames in _read_windows(clip, backbone.windows(clip.length, steps)):
            tensor = backbone.preprocess(frames)
            if backbone.device.type == "cuda":
                tensor = tensor.pin_memory()
            yield _Loaded(tensor, list(window.keep))
    except PosvcError as error:
        yield ClipFailure(clip.id, str(error))
    else:
        yield _ClipEnd(clip.id)


def _read_windows(
    clip: ClipFrames, windows: Sequence[Window]
) -> Iterator[tuple[Window, list[np.ndarray]]]:
    """Read each frame once, and hold it only while a window may still need it."""
    wanted = sorted({index for window in windows for index in window.frames})
    waiting = list(windows)
    held: dict[int, np.ndarray] = {}
    for frame, index in zip(clip.read(wanted), wanted, strict=False):
        held[index] = frame
        while waiting and waiting[0].frames[-1] <= index:
            window = waiting.pop(0)
            yield window, [held[position] for position in window.frames]
            first_needed = waiting[0].frames[0] if waiting else clip.length
            held = {position: held[position] for position in held if position >= first_needed}
    if waiting:
        raise PosvcError(f"it ends before frame {waiting[0].frames[-1] + 1} of {clip.length}")


def _fill_batches(items: Iterable[_Item], batcher: Batcher) -> Iterator[list[_Item]]:
    group: list[_Item] = []
    values = 0
    for item in items:
        size = item.tensor.numel() if isinstance(item, _Loaded) else 0
        if len(group) == _MOST_WAITING or (values and size and values + size > batcher.capacity):
            yield group
            group, values = [], 0
        group.append(item)
        values += size
    yield group


def _join(
    clip: str, parts: Sequence[tuple[np.ndarray, np.ndarray]], backbone: Backbone
) -> ClipFeatures:
    sequence, maps = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    if not (np.isfinite(sequence).all() and np.isfinite(maps).all()):
        raise PosvcError(
            f"The backbone gave NaN or infinity for clip {clip} in {backbone.precision}. "
            f"Set precision to float32, or check its weights ({backbone.weights_name})."
        )
    return ClipFeatures(clip, sequence, np.ascontiguousarray(maps.mean(0)))
