"""Vision models from transformers, run on one still at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from safetensors import SafetensorError
from torch import Tensor

from posvc.backbones.base import Backbone, Encoded
from posvc.backbones.checkpoints import refuse_misfit
from posvc.backbones.hub import WEIGHT_FILES, HubFile
from posvc.errors import PosvcError
from posvc.settings.backbones import RANDOM_WEIGHTS, BackboneSettings

_OFFLINE: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}


@dataclass(frozen=True)
class _HubFolder:
    files: list[HubFile]

    @property
    def present(self) -> bool:
        return all(file.present for file in self.files)

    @property
    def instructions(self) -> str:
        return self.files[0].instructions

    def fetch(self) -> Path:
        return [file.fetch() for file in self.files][-1].parent


def published_weights(settings: BackboneSettings) -> _HubFolder:
    names: list[tuple[str, ...]] = [("config.json",), ("preprocessor_config.json",)]
    if settings.weights != RANDOM_WEIGHTS:
        names.append(WEIGHT_FILES)
    return _HubFolder([HubFile(str(settings.model), each) for each in names])


def build(settings: BackboneSettings, weights: Path) -> Backbone:
    return TransformersBackbone(str(settings.model), weights, settings.weights == RANDOM_WEIGHTS)


class TransformersBackbone(Backbone):
    """The vector is the model's pooled output, or its class token if it has no trained pooler."""

    def __init__(self, model: str, folder: Path, random: bool) -> None:
        super().__init__()
        # Its report of unused weights, such as a classifier's, would alarm for no reason.
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self.processor = transformers.AutoImageProcessor.from_pretrained(folder, **_OFFLINE)
            network, self.has_pooler = _create(model, folder, random)
        except (OSError, ValueError, SafetensorError) as error:
            reason = str(error).strip().partition("\n")[0]
            raise PosvcError(
                f"Cannot load {model} from {folder} ({reason}). The folder must hold a vision "
                "model's weights, its config.json and its preprocessor_config.json."
            ) from error
        self.network = getattr(network, "vision_model", network)  # CLIP also has a text model

    def preprocess(self, frames: Sequence[np.ndarray]) -> Tensor:
        image = torch.tensor(np.ascontiguousarray(frames[0])).permute(2, 0, 1)
        inputs = self.processor(image, input_data_format="channels_first", return_tensors="pt")
        return inputs["pixel_values"][0]

    def forward(self, batch: Tensor) -> Encoded:
        output = self.network(pixel_values=batch)
        features = output.last_hidden_state
        if self.has_pooler and output.get("pooler_output") is not None:
            vectors = output.pooler_output.flatten(1)
        else:
            vectors = features[:, 0] if features.ndim == 3 else features.mean((2, 3))
        return Encoded.from_images(vectors, features)


def _create(model: str, folder: Path, random: bool) -> tuple[Any, bool]:
    """The network, and whether its pooler has weights."""
    if random:
        config = transformers.AutoConfig.from_pretrained(folder, **_OFFLINE)
        return transformers.AutoModel.from_config(config, dtype=torch.float32), True
    network, report = transformers.AutoModel.from_pretrained(
        folder,
        dtype=torch.float32,
        weights_only=True,
        output_loading_info=True,
        ignore_mismatched_sizes=True,  # to refuse them below, by name
        **_OFFLINE,
    )
    missing = sorted(report["missing_keys"])
    refuse_misfit(
        folder,
        model,
        missing=[key for key in missing if not key.startswith("pooler.")],
        misshapen=sorted(key for key, *_ in report["mismatched_keys"]),
    )
    return network, not missing
