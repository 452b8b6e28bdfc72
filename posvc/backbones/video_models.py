"""What video networks share: one vector for each window of frames."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from posvc.backbones.base import Backbone, Encoded, Window, fixed_windows
from posvc.backbones.preprocessing import Preprocessing
from posvc.errors import PosvcError
from posvc.settings.backbones import BackboneSettings


class WindowBackbone(Backbone):
    """The map is the network's last one, averaged over time. The vector is that map's mean."""

    network: Any
    preprocessing: Preprocessing

    def __init__(self, settings: BackboneSettings) -> None:
        super().__init__()
        assert settings.model and settings.window and settings.stride  # the settings insist
        self.model, self.window, self.stride = settings.model, settings.window, settings.stride

    @abstractmethod
    def last_map(self, clips: Tensor) -> Tensor:
        """(batch, 3, time, height, width) to (batch, channels, map height, map width)."""

    def windows(self, length: int, steps: int) -> list[Window]:
        return fixed_windows(length, steps, self.window, self.stride)

    def preprocess(self, frames: Sequence[np.ndarray]) -> Tensor:
        return self.preprocessing.cut(frames)

    def forward(self, batch: Tensor) -> Encoded:
        try:
            maps = self.last_map(self.preprocessing.scale(batch))
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            raise PosvcError(
                f"{self.model} failed on a window of {self.window} frames ({error}). "
                "Set the backbone's `window` to the number that it was trained on."
            ) from error
        return Encoded.from_images(maps.mean((2, 3), dtype=torch.float32), maps)
