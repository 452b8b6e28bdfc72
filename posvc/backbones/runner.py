"""From a stream of clips to their features, with batches that span clips."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from posvc.backbones.base import Backbone, Encoded, Window
from posvc.errors import PosvcError
from posvc.machine.prefetch import prefetch
from posvc.video.limits import BadVideo

_IMAGE = 3 * 224 * 224
# Input values in a batch. A CPU is fastest while activations stay in its cache.
_BATCH_VALUES = {"cpu": 8 * _IMAGE, "cuda": 512 * _IMAGE}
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


class Batcher:
    """Encodes preprocessed windows. After running out of memory it keeps to smaller batches."""

    def __init__(self, backbone: Backbone, grid: int) -> None:
        self.backbone = backbone
        self.grid = grid
        self.capacity = _BATCH_VALUES[backbone.device.type]

    def encode(self, windows: Sequence[Tensor]) -> list[tuple[Tensor, Tensor]]:
        """Each window's float32 vectors (steps, C) and maps (steps, C', grid, grid), on the CPU."""
        # Windows of one shape go together: padding would let a batch change a clip's features.
        by_shape = defaultdict(list)
        for position, window in enumerate(windows):
            by_shape[window.shape].append(position)
        results: dict[int, tuple[Tensor, Tensor]] = {}
        for positions in by_shape.values():
            encoded = self._encode_alike([windows[position] for position in positions])
            results.update(zip(positions, encoded, strict=True))
        return [results[position] for position in range(len(windows))]

    def _encode_alike(self, windows: Sequence[Tensor]) -> list[tuple[Tensor, Tensor]]:
        results: list[tuple[Tensor, Tensor]] = []
        values = windows[0].numel()
        while len(results) < len(windows):
            batch = windows[len(results) :][: max(1, self.capacity // values)]
            try:
                results.extend(zip(*self._forward(batch), strict=True))
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise PosvcError(
                        f"The backbone ran out of memory on {self.backbone.device}, even with one "
                        "window at a time. Free that device, or use one with more memory."
                    ) from None
                self.capacity = len(batch) // 2 * values
        return results

    @torch.inference_mode()
    def _forward(self, windows: Sequence[Tensor]) -> Encoded:
        device, dtype = self.backbone.device, getattr(torch, self.backbone.precision)
        batch = torch.stack([window.to(device, non_blocking=True) for window in windows])
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            vectors, maps = self.backbone(batch)
        pooled = F.adaptive_avg_pool2d(maps.flatten(0, 1).float(), self.grid)
        return Encoded(vectors.float().cpu(), pooled.unflatten(0, maps.shape[:2]).cpu())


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
    except BadVideo as error:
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
        raise BadVideo(f"it ends before frame {waiting[0].frames[-1] + 1} of {clip.length}")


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
