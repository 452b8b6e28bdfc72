"""Models of transformers by name: which architectures are encoders, and which files they need.

The networks are kept apart, so that finding weights imports no torch.
"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from posvc.downloads.hub_folder import CONFIG, HubFolder, read_json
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

_PROCESSORS = (
    "preprocessor_config.json",
    "video_preprocessor_config.json",
    "processor_config.json",
)


def published_weights(settings: BackboneSettings) -> HubFolder:
    check, has_weights = partial(check_folder, settings), settings.weights != RANDOM_WEIGHTS
    return HubFolder(str(settings.model), check, has_weights, (_PROCESSORS,))


def check_folder(settings: BackboneSettings, folder: Path) -> None:
    config = read_json(folder / CONFIG)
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

    video = read_json(weights / CONFIG)["model_type"] in VIDEO_ENCODERS
    return load_encoder(settings, weights, video)
