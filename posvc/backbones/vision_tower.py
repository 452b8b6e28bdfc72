"""The part of an image-text-to-text checkpoint that turns a frame into tokens.

Where that cannot run apart from the rest, the frames themselves are kept. The networks have other
modules, so that finding the weights of a tower imports no torch.
"""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from posvc.backbones.architectures import architecture, runs_apart
from posvc.downloads.hub_folder import HubFolder
from posvc.errors import PosvcError
from posvc.settings.backbones import RANDOM_WEIGHTS, BackboneSettings

if TYPE_CHECKING:
    from posvc.backbones.base import Backbone

_PACKAGES = ("transformers", "peft", "num2words")
_TEMPLATES = ("chat_template.json", "chat_template.jinja")
_PARTS = (("preprocessor_config.json", "processor_config.json"), ("tokenizer.json",), _TEMPLATES)
_EXTRAS = (
    *("video_preprocessor_config.json", "tokenizer_config.json"),
    *("special_tokens_map.json", "added_tokens.json"),
)


def published_weights(settings: BackboneSettings) -> HubFolder:
    _check_packages(settings)
    check, has_weights = partial(check_folder, settings), settings.weights != RANDOM_WEIGHTS
    return HubFolder(
        str(settings.model), check, has_weights, _PARTS, _EXTRAS, ("model.safetensors",)
    )


def check_folder(settings: BackboneSettings, folder: Path) -> None:
    _check_packages(settings)
    if runs_apart(folder):
        return
    from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES

    if (kind := architecture(folder)) not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
        raise PosvcError(
            f"{settings.model} has the architecture '{kind}', which is no image-text-to-text model "
            "of this transformers, and posvc never runs a checkpoint's own code. Upgrade "
            "transformers, or name another checkpoint."
        )
    if not any((folder / name).exists() for name in _TEMPLATES):
        raise PosvcError(
            f"{settings.model} has no chat template ({' or '.join(_TEMPLATES)}), so posvc cannot "
            "ask it for a caption. Name an instruct model."
        )
    refuse_pickles(folder)


def refuse_pickles(folder: Path) -> None:
    if any(folder.glob("pytorch_model*.bin")) and not any(folder.glob("model*.safetensors")):
        raise PosvcError(
            f"The weights in {folder} are pickled. Save them as safetensors, with save_pretrained."
        )


def build(settings: BackboneSettings, weights: Path) -> "Backbone":
    from posvc.backbones.vision_tower_frames import KeptFrames
    from posvc.backbones.vision_tower_network import VisionTower

    return (VisionTower if runs_apart(weights) else KeptFrames)(settings, weights)


def _check_packages(settings: BackboneSettings) -> None:
    """Those of its language model too, so that no lack shows only after hours of features."""
    if missing := " ".join(name for name in _PACKAGES if not find_spec(name)):
        raise PosvcError(f"{settings.model} needs more packages. Run: pip install {missing}")
