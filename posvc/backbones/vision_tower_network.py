"""Loading an image-text-to-text checkpoint, and its vision tower as a backbone."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor

from posvc.backbones.architectures import runs_apart
from posvc.backbones.base import Backbone, Encoded
from posvc.backbones.checkpoints import refuse_misfit
from posvc.backbones.transformers_networks import OFFLINE, load_network, loading
from posvc.errors import PosvcError
from posvc.settings.backbones import BackboneSettings


class VisionTower(Backbone):
    """A frame's vector is all of its tokens in a row, as the language model will read them."""

    def __init__(self, settings: BackboneSettings, folder: Path) -> None:
        super().__init__()
        processor, whole = load_processor(settings, folder), load_checkpoint(settings, folder).model
        self.images = processor.image_processor
        self.width = processor.image_seq_len * whole.config.text_config.hidden_size
        self.tower, self.connector = whole.vision_model, whole.connector
        patch, trained = self.tower.config.patch_size, self.tower.config.image_size
        size = settings.size or trained
        if size % patch or size > trained:
            raise PosvcError(
                f"{settings.model} cannot read frames of {size} px. "
                f"Set the backbone's `size` to a multiple of {patch}, up to {trained}."
            )
        self.images.max_image_size = {"longest_edge": size}
        self.side, self.trained_side = size // patch, trained // patch

    def preprocess(self, frames: Sequence[np.ndarray]) -> Tensor:
        image = torch.tensor(np.ascontiguousarray(frames[0])).permute(2, 0, 1)
        inputs = self.images(image, input_data_format="channels_first", return_tensors="pt")
        return inputs["pixel_values"][0, 0]

    def forward(self, batch: Tensor) -> Encoded:
        patches = self.tower(pixel_values=batch).last_hidden_state  # (frames, side * side, C)
        # The connector joins blocks of patches. They are repeated to fill the grid that it was
        # trained on, since the language model makes less of fewer and coarser tokens.
        grid = patches.transpose(1, 2).unflatten(2, (self.side, self.side))
        grid = torch.nn.functional.interpolate(grid, self.trained_side, mode="nearest-exact")
        tokens = self.connector(grid.flatten(2).transpose(1, 2).contiguous())
        return Encoded.from_images(tokens.flatten(1), tokens)


def load_processor(settings: BackboneSettings, folder: Path) -> Any:
    """For a tower that runs apart, a frame is one square with no tiles, as is usual for videos."""
    with loading(settings, folder):
        processor = transformers.AutoProcessor.from_pretrained(folder, **OFFLINE)
    if runs_apart(folder):
        images = processor.image_processor
        images.do_image_splitting = images.do_resize = False  # the latter enlarges for the tiles
    return processor


def load_checkpoint(
    settings: BackboneSettings, folder: Path, dtype: torch.dtype = torch.float32
) -> Any:
    with loading(settings, folder):
        auto = transformers.AutoModelForImageTextToText
        model, missing, misshapen = load_network(auto, settings, folder, dtype)
    refuse_misfit(folder, str(settings.model), missing=missing, misshapen=misshapen)
    return model
