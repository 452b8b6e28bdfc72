"""From settings to a backbone that is ready for inference."""

from pathlib import Path

import torch
from torch import nn

from posvc.backbones.base import Backbone
from posvc.backbones.weights import find_weights
from posvc.downloads import file_checksum
from posvc.settings.backbones import RANDOM_WEIGHTS, BackboneSettings


def load_backbone(
    settings: BackboneSettings, precision: str, device: torch.device | str | None = None
) -> Backbone:
    """Build the backbone from files that are already here. The device is CUDA if there is one."""
    weights = find_weights(settings)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)  # every shard must get the same random weights
        backbone = _build(settings, weights)
    backbone.eval().requires_grad_(False)
    backbone.speed_up()
    backbone.device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
    backbone.precision = precision
    backbone.weights_name = _describe(settings, weights)
    backbone.to(backbone.device)
    if settings.type != "custom":
        _store_for_speed(backbone)
    return backbone


def _build(settings: BackboneSettings, weights: Path | None) -> Backbone:
    # Each library takes seconds to import, so only the one in use is.
    model, random = str(settings.model), settings.weights == RANDOM_WEIGHTS
    match settings:
        case BackboneSettings(type="timm"):
            from posvc.backbones.timm_models import TimmBackbone

            return TimmBackbone(model, weights)
        case BackboneSettings(type="transformers") if weights:
            from posvc.backbones.transformers_models import TransformersBackbone

            return TransformersBackbone(model, weights, random)
        case BackboneSettings(type="flow_histograms"):
            from posvc.backbones.flow_histograms import FlowHistograms

            return FlowHistograms()
        case BackboneSettings(type="i3d"):
            from posvc.backbones.i3d import I3DBackbone

            return I3DBackbone(settings.inputs == "flow", weights)
        case BackboneSettings(type="c3d"):
            from posvc.backbones.c3d import C3DBackbone

            return C3DBackbone(settings.layer == "fc6", weights)
        case BackboneSettings(type="torchvision", window=int(window), stride=int(stride)):
            from posvc.backbones.video_models import TorchvisionBackbone

            return TorchvisionBackbone(model, window, stride, weights)
        case BackboneSettings(window=int(window), stride=int(stride), size=int(size)):
            from posvc.backbones.video_models import PytorchvideoBackbone

            return PytorchvideoBackbone(model, window, stride, size, weights)
        case BackboneSettings(type="custom"):
            from posvc.backbones.custom import custom_backbone

            return custom_backbone(settings, weights)
    raise ValueError(f"a backbone of type {settings.type} has no network")


def _store_for_speed(backbone: Backbone) -> None:
    """Keep weights channels-last and in the precision of use, so that no batch converts them."""
    dtype = getattr(torch, backbone.precision)
    layouts: dict[type, torch.memory_format] = {
        nn.Conv2d: torch.channels_last,
        nn.Conv3d: torch.channels_last_3d,
    }
    for module in backbone.modules():
        if type(module) in layouts:
            module.to(dtype, memory_format=layouts[type(module)])  # type: ignore[call-overload]
        elif type(module) is nn.Linear:
            module.to(dtype)


def _describe(settings: BackboneSettings, weights: Path | None) -> str:
    if settings.weights == RANDOM_WEIGHTS:
        return RANDOM_WEIGHTS
    if weights is None:
        return "none"
    files = [weights]
    if weights.is_dir():
        files = sorted(weights.glob("*.safetensors")) or sorted(weights.glob("*.bin"))
    checksums = ", ".join(file_checksum(file)[: len("sha256:") + 12] for file in files)
    return f"{settings.model or weights.name} ({checksums})"
