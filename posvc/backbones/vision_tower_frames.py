"""Frames in place of features, for a checkpoint whose vision tower runs with the rest of it.

A frame's vector holds its height, its width, and then each pixel as one 24-bit number, which
float32 keeps exactly.
"""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image
from torch import Tensor

from posvc.backbones.base import Backbone, Encoded
from posvc.backbones.transformers_networks import OFFLINE, loading
from posvc.settings.backbones import BackboneSettings

ANY_SIZE = 640  # for a tower that reads any size
_SHIFTS = np.array([16, 8, 0])
_BLANK_SIDE = 64


class KeptFrames(Backbone):
    """A frame is shrunk only past twice the pixels of the tower's square, and keeps its shape."""

    def __init__(self, settings: BackboneSettings, folder: Path) -> None:
        super().__init__()
        with loading(settings, folder):
            config = transformers.AutoConfig.from_pretrained(folder, **OFFLINE)
            trained = getattr(getattr(config, "vision_config", None), "image_size", None)
            self.pixels = 2 * int(np.max(settings.size or trained or ANY_SIZE)) ** 2
        self.width = 2 + self.pixels

    def preprocess(self, frames: Sequence[np.ndarray]) -> Tensor:
        image = Image.fromarray(frames[0])
        if (scale := math.sqrt(self.pixels / math.prod(image.size))) < 1:
            height = max(1, int(image.height * scale))
            width = max(1, min(int(image.width * scale), self.pixels // height))
            image = image.resize((width, min(height, self.pixels)), Image.Resampling.LANCZOS)
        packed = (np.asarray(image, np.int32) << _SHIFTS).sum(-1)
        vector = np.zeros(2 + self.pixels, np.float32)
        vector[:2], vector[2 : 2 + packed.size] = packed.shape, packed.ravel()
        return torch.from_numpy(vector)

    def forward(self, batch: Tensor) -> Encoded:
        return Encoded.from_images(batch, batch.new_zeros(len(batch), 1, 1, 1))


def frame_of(vector: Tensor) -> Image.Image:
    """A vector of zeros, on which a model is tried out, is a black square."""
    values = vector.cpu().numpy().astype(np.int32)
    height, width = values[:2]
    if not height:
        return Image.new("RGB", (_BLANK_SIDE, _BLANK_SIDE))
    packed = values[2 : 2 + height * width].reshape(height, width, 1)
    return Image.fromarray((packed >> _SHIFTS).astype(np.uint8))
