"""Run a backbone on many windows, in batches that suit the device."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from posvc.backbones.base import Backbone, Encoded
from posvc.errors import PosvcError

_IMAGE = 3 * 224 * 224
# Input values in a batch. A CPU is fastest while activations stay in its cache.
_BATCH_VALUES = {"cpu": 8 * _IMAGE, "cuda": 512 * _IMAGE}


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
