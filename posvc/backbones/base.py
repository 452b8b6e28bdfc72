"""The interface of a backbone: which frames it wants, its preprocessing, its output."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Window:
    """Frames that pass through the network together, and which of their vectors are kept.

    Indices may repeat but never fall, and no window starts before the one before it.
    """

    frames: Sequence[int]
    keep: Sequence[int] = (0,)


class Encoded(NamedTuple):
    vectors: Tensor  # (windows, vectors per window, channels)
    maps: Tensor  # (windows, vectors per window, map channels, height, width)

    @classmethod
    def from_images(cls, vectors: Tensor, features: Tensor) -> "Encoded":
        """One vector a window. `features` are maps, or tokens (windows, count, channels)."""
        if features.ndim == 3:
            side = math.isqrt(features.shape[1])  # class and register tokens stand in front
            features = features[:, -side * side :].transpose(1, 2).unflatten(2, (side, side))
        return cls(vectors[:, None], features[:, None])

    @classmethod
    def from_volume(cls, volume: Tensor) -> "Encoded":
        """One vector for each time step of (windows, channels, time, height, width)."""
        maps = volume.transpose(1, 2)
        return cls(maps.mean((3, 4), dtype=torch.float32), maps)


class Backbone(nn.Module, ABC):
    # `load_backbone` sets these three.
    device = torch.device("cpu")
    precision = "float32"
    weights_name = "none"
    width: int | None = None  # of its vectors, where it knows that before it runs
    convert_weights = True  # to channels-last, and to the precision of use

    def windows(self, length: int, steps: int) -> list[Window]:
        """The windows that give at most `steps` vectors for a clip of `length` frames."""
        return [Window([index]) for index in spread(length, min(length, steps))]

    @abstractmethod
    def preprocess(self, frames: Sequence[np.ndarray]) -> Tensor:
        """Turn one window's uint8 (height, width, channels) frames into one row of a batch."""

    @abstractmethod
    def forward(self, batch: Tensor) -> Encoded:
        """Encode stacked results of `preprocess`, which are now on the device."""

    def speed_up(self) -> None:
        """Rewrite the network for inference, once its weights are loaded."""


def spread(length: int, count: int) -> list[int]:
    """The middles of `count` equal parts of range(length)."""
    return [(2 * part + 1) * length // (2 * count) for part in range(count)]


def fixed_windows(length: int, steps: int, size: int, stride: int = 1) -> list[Window]:
    """Equally spaced windows of exactly `size` frames, from those that tile the clip.

    The last is moved back to end with the clip. A clip shorter than one window is stretched.
    """
    span = size * stride
    if length < span:
        return [Window(spread(length, size))]
    tiles = -(-length // span)
    starts = [min(tile * span, length - span) for tile in spread(tiles, min(tiles, steps))]
    return [Window(range(start, start + span, stride)) for start in starts]
