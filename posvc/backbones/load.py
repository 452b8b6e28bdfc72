"""From settings to a backbone that is ready for inference, in a precision that suits."""

from importlib import import_module
from pathlib import Path

import torch
from torch import nn

from posvc.backbones.base import Backbone
from posvc.backbones.weights import find_weights
from posvc.downloads.checksums import file_checksum
from posvc.machine.gpus import gpu_works
from posvc.settings.backbones import RANDOM_WEIGHTS, BackboneSettings


def load_backbone(
    settings: BackboneSettings, precision: str, device: torch.device | str | None = None
) -> Backbone:
    """Build the backbone from files that are already here. The device is CUDA if that works."""
    weights = find_weights(settings)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)  # every shard must get the same random weights
        backbone: Backbone = import_module(settings.module).build(settings, weights)
    backbone.eval().requires_grad_(False)
    backbone.speed_up()
    backbone.device = torch.device(device or ("cuda" if gpu_works() else "cpu"))
    backbone.precision = precision
    backbone.weights_name = _describe(settings, weights)
    backbone.to(backbone.device)
    if backbone.convert_weights:
        _store_for_speed(backbone)
    return backbone


def resolve_precision(precision: str) -> str:
    """`auto` is the fastest format that this machine has instructions for."""
    if precision != "auto":
        return precision
    # A GPU runs both 16-bit formats equally fast, and float16 is eight times as exact.
    reduced = "float16" if gpu_works() else "bfloat16"
    return reduced if _is_native(reduced) else "float32"


def precision_problem(precision: str) -> str | None:
    if _is_native(precision):
        return None
    return (
        f"This machine has no {precision} instructions, and would be very slow at it. "
        "Run on a machine that has them, or set precision to float32."
    )


def _is_native(precision: str) -> bool:
    if precision == "float32":
        return True
    if gpu_works():
        return torch.cuda.get_device_capability()[0] >= {"float16": 7, "bfloat16": 8}[precision]
    return precision == "bfloat16" and _cpu_has_bfloat16()


def _cpu_has_bfloat16() -> bool:
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.cpu._is_avx512_bf16_supported()  # older releases have no public way to ask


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
