"""Image networks from timm, run on one still at a time."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from torch import Tensor

from posvc.backbones.base import Backbone, Encoded
from posvc.backbones.checkpoints import read_checkpoint
from posvc.backbones.folding import fold_batch_norms
from posvc.backbones.preprocessing import Preprocessing, in_bytes
from posvc.errors import PosvcError


class TimmBackbone(Backbone):
    """The vector is what the classifier would read, and the map is the last one before it."""

    def __init__(self, model: str, weights: Path | None) -> None:
        super().__init__()
        self.network = _create(model, weights)
        self.preprocessing = _preprocessing(self.network.pretrained_cfg)

    def preprocess(self, frames: Sequence[np.ndarray]) -> Tensor:
        return self.preprocessing.cut(frames)[0]

    def forward(self, batch: Tensor) -> Encoded:
        features = self.network.forward_features(self.preprocessing.scale(batch))
        vectors = self.network.forward_head(features, pre_logits=True)
        if isinstance(features, list | tuple):  # one for each scale
            features = features[-1]
        if features.ndim == 4 and getattr(self.network, "output_fmt", None) == "NHWC":
            features = features.permute(0, 3, 1, 2)
        return Encoded.from_images(vectors, features)

    def speed_up(self) -> None:
        blank = torch.zeros(1, *self.preprocessing.crop, 3, dtype=torch.uint8)
        fold_batch_norms(self, lambda: self(blank))


def _create(model: str, weights: Path | None) -> Any:
    if weights is None:
        return timm.create_model(model)
    # timm itself converts the layouts in which a model's weights were first published. With the
    # classifier left in place, it also insists that every weight is there.
    source = {"state_dict": read_checkpoint(weights)}
    try:
        return timm.create_model(model, pretrained=True, pretrained_cfg_overlay=source)
    except (RuntimeError, KeyError) as error:
        raise PosvcError(
            f"{weights} is not a whole checkpoint of {model}. "
            f"{textwrap.shorten(str(error), 400)} Set the backbone's `weights` to the right file."
        ) from error


def _preprocessing(record: dict[str, Any]) -> Preprocessing:
    height, width = record["input_size"][1:]
    resized = math.floor(height / record["crop_pct"]), math.floor(width / record["crop_pct"])
    return Preprocessing(
        resize=resized if record.get("crop_mode") == "squash" or height != width else resized[0],
        crop=(height, width),
        mean=in_bytes(record["mean"]),
        std=in_bytes(record["std"]),
        interpolation="bilinear" if record["interpolation"] == "bilinear" else "bicubic",
    )
