"""The part of an image-text-to-text checkpoint that turns a frame into tokens.

The network is kept apart, so that finding weights imports no torch.
"""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from posvc.downloads.hub_folder import CONFIG, HubFolder, read_json
from posvc.errors import PosvcError
from posvc.settings.backbones import RANDOM_WEIGHTS, BackboneSettings

if TYPE_CHECKING:
    from posvc.backbones.base import Backbone

# By `model_type`. Each gives a square of tokens for a frame, and reads them as it reads words.
ARCHITECTURES = ("idefics3", "smolvlm")

_PACKAGES = ("transformers", "peft", "num2words")
_PARTS = (
    ("preprocessor_config.json", "processor_config.json"),
    ("tokenizer.json",),
    ("chat_template.json", "chat_template.jinja"),
)
_EXTRAS = (
    *("video_preprocessor_config.json", "tokenizer_config.json"),
    *("special_tokens_map.json", "added_tokens.json"),
)


def published_weights(settings: BackboneSettings) -> HubFolder:
    _check_packages(settings)
    check, has_weights = partial(check_folder, settings), settings.weights != RANDOM_WEIGHTS
    return HubFolder(str(settings.model), check, has_weights, _PARTS, _EXTRAS)


def check_folder(settings: BackboneSettings, folder: Path) -> None:
    _check_packages(settings)
    kind = read_json(folder / CONFIG).get("model_type", "unknown")
    if kind not in ARCHITECTURES:
        raise PosvcError(
            f"{settings.model} has the architecture '{kind}'. Of image-text-to-text models, posvc "
            f"reads {' and '.join(ARCHITECTURES)}. Name one of those, such as a SmolVLM2."
        )


def build(settings: BackboneSettings, weights: Path) -> "Backbone":
    from posvc.backbones.vision_tower_network import VisionTower

    return VisionTower(settings, weights)


def _check_packages(settings: BackboneSettings) -> None:
    """Those of its language model too, so that no lack shows only after hours of features."""
    if missing := " ".join(name for name in _PACKAGES if not find_spec(name)):
        raise PosvcError(f"{settings.model} needs more packages. Run: pip install {missing}")
