"""Models of transformers by name: which architectures are encoders, and which files they need.

The networks are kept apart, so that finding weights imports no torch.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from posvc.backbones import hub
from posvc.backbones.hub import WEIGHT_FILES, HubFile
from posvc.errors import PosvcError
from posvc.settings.backbones import RANDOM_WEIGHTS, BackboneSettings

if TYPE_CHECKING:
    from posvc.backbones.base import Backbone

# By `model_type`. Nothing in a model says what its tokens mean, so a guess could be silently wrong.
IMAGE_ENCODERS = (
    *("aimv2", "aimv2_vision_model", "align", "altclip", "beit", "bit", "blip", "blip-2"),
    *("chinese_clip", "chinese_clip_vision_model", "clip", "clip_vision_model", "clipseg"),
    *("convnext", "convnextv2", "cvt", "data2vec-vision", "deit", "dinov2"),
    *("dinov2_with_registers", "dinov3_convnext", "dinov3_vit", "donut-swin", "dpt"),
    *("efficientnet", "focalnet", "glpn", "hiera", "ijepa", "instructblip", "internvl_vision"),
    *("kosmos-2", "levit", "metaclip_2", "mlcd", "mlcd_vision_model", "mobilenet_v1"),
    *("mobilenet_v2", "mobilevit", "mobilevitv2", "owlv2", "owlvit", "pixio", "poolformer", "pvt"),
    *("pvt_v2", "regnet", "resnet", "sam_vision_model", "sapiens2", "segformer", "siglip"),
    *("siglip2", "siglip2_vision_model", "siglip_vision_model", "swiftformer", "swin", "swinv2"),
    *("textnet", "tipsv2", "tipsv2_vision_model", "vit", "vit_mae", "vit_msn"),
)
VIDEO_ENCODERS = ("timesformer", "videomae", "vivit", "vjepa2", "xclip")

_CONFIG = "config.json"
_PROCESSORS = (
    "preprocessor_config.json",
    "video_preprocessor_config.json",
    "processor_config.json",
)
_INDEX = ".index.json"  # lists the shards of large weights
_WEIGHTS = tuple(name + ending for name in WEIGHT_FILES for ending in ("", _INDEX))


@dataclass(frozen=True)
class _HubFolder:
    settings: BackboneSettings

    @property
    def instructions(self) -> str:
        return hub.instructions(str(self.settings.model))

    def fetch(self) -> None:
        if not self._complete():
            config = self._file(_CONFIG)
            config.fetch()
            if found := config.find():  # before gigabytes of weights
                check_folder(self.settings, found.parent)
            listed = hub.list_files(str(self.settings.model))
            names = [name for name in _PROCESSORS if name in listed]
            if self.settings.weights != RANDOM_WEIGHTS:
                names += [name for name in _WEIGHTS if name in listed][:1]
            for name in names:
                self._file(name).fetch()
        for file in self._files():
            file.fetch()

    def find(self) -> Path | None:
        found = [file.find() for file in self._files()] if self._complete() else []
        return found[0].parent if found and found[0] else None

    def _complete(self) -> bool:
        return all(file.cached for file in self._files())

    def _files(self) -> list[HubFile]:
        """What the folder needs, as far as the files that are already here tell."""
        processors = [file for name in _PROCESSORS if (file := self._file(name)).cached]
        files = [self._file(_CONFIG), *(processors or [self._file(*_PROCESSORS)])]
        if self.settings.weights == RANDOM_WEIGHTS:
            return files
        weights = self._file(*_WEIGHTS)
        shards = set()
        if (index := weights.cached) and index.name.endswith(_INDEX):
            shards = set(_read(index).get("weight_map", {}).values())
        return [*files, weights, *map(self._file, sorted(shards))]

    def _file(self, *names: str) -> HubFile:
        return HubFile(str(self.settings.model), names)


def published_weights(settings: BackboneSettings) -> _HubFolder:
    return _HubFolder(settings)


def check_folder(settings: BackboneSettings, folder: Path) -> None:
    config = _read(folder / _CONFIG)
    kind = config.get("model_type", "unknown")
    if kind not in IMAGE_ENCODERS + VIDEO_ENCODERS:
        raise PosvcError(
            f"{settings.model} has the architecture '{kind}', which is not an image or video "
            "encoder that posvc can read. docs/backbones.md lists those, and shows how to wrap any "
            "other network as a custom backbone. For one of timm's models, set `type` to timm."
        )
    if config.get("attention_type") == "space_only":
        raise PosvcError(
            f"{settings.model} is a TimeSformer with space_only attention, which gives no output "
            "for a whole window. Use one with divided or joint attention."
        )
    if settings.stride and kind not in VIDEO_ENCODERS:
        raise PosvcError(f"{settings.model} reads one frame at a time. Remove its `stride`.")
    if settings.window and kind != "vjepa2":
        raise PosvcError(
            f"{settings.model} reads the number of frames that it was trained on. "
            "Remove its `window`."
        )


def build(settings: BackboneSettings, weights: Path) -> "Backbone":
    from posvc.backbones.transformers_networks import load_encoder

    video = _read(weights / _CONFIG)["model_type"] in VIDEO_ENCODERS
    return load_encoder(settings, weights, video)


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise PosvcError(
            f"Cannot read {path} ({error}). Get the model again, or save it with save_pretrained."
        ) from error
