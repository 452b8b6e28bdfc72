"""Resizing, cropping and scaling, as a checkpoint expects them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F


@dataclass(frozen=True)
class Preprocessing:
    """`cut` works on bytes, so that a quarter as much travels to the device as after `scale`."""

    resize: int | tuple[int, int]  # the short side, or (height, width)
    crop: tuple[int, int]
    mean: tuple[float, ...]  # on the scale 0 to 255, in the network's channel order
    std: tuple[float, ...]
    interpolation: str = "bilinear"
    antialias: bool = True
    bgr: bool = False

    def cut(self, frames: Sequence[np.ndarray]) -> Tensor:
        """Resize and centre-crop frames into uint8 (time, height, width, channels)."""
        return torch.stack([self._cut_frame(frame) for frame in frames])

    def scale(self, batch: Tensor) -> Tensor:
        """uint8 (batch, ..., channels) to float32 (batch, channels, ...), stored channels-last."""
        pixels = (batch.flip(-1) if self.bgr else batch).float()
        mean, std = torch.tensor([self.mean, self.std]).to(pixels.device, non_blocking=True)
        return pixels.sub_(mean).div_(std).movedim(-1, 1)

    def _cut_frame(self, frame: np.ndarray) -> Tensor:
        image = torch.from_numpy(np.require(frame, requirements=["C", "W"]))
        height, width = size = self._resized(*frame.shape[:2])
        if size != frame.shape[:2]:
            planes = image[None].permute(0, 3, 1, 2)
            planes = F.interpolate(planes, size, mode=self.interpolation, antialias=self.antialias)
            image = planes[0].permute(1, 2, 0)
        top, left = round((height - self.crop[0]) / 2), round((width - self.crop[1]) / 2)
        return image[top : top + self.crop[0], left : left + self.crop[1]]

    def _resized(self, height: int, width: int) -> tuple[int, int]:
        if isinstance(self.resize, tuple):
            return self.resize
        short = min(height, width)
        return self.resize * height // short, self.resize * width // short


def in_bytes(values: Sequence[float]) -> tuple[float, ...]:
    """A mean or a deviation that was given for pixels in [0, 1], for pixels in [0, 255]."""
    return tuple(255 * value for value in values)
