"""The trial of a backbone, with random weights, from decoded frames to features in host memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from posvc.backbones.base import Backbone
from posvc.backbones.load import load_backbone, resolve_precision
from posvc.backbones.runner import ClipFeatures, ClipFrames, extract
from posvc.checks.gpu.trials import SOURCE_SIZE, Outcome, Setup
from posvc.errors import PosvcError
from posvc.flow.made_frames import moving_texture
from posvc.settings.backbones import RANDOM_WEIGHTS
from posvc.settings.video import FeatureRecipe
from posvc.store.flow_codec import encode_flow
from posvc.video.sampling import scaled_size

LIMIT = 2  # per cent of the features' length
COMPARED_FRAMES, COMPARED_STEPS = 16, 2  # few, since the CPU must make them too


def check_backbone(setup: Setup, recipe: FeatureRecipe) -> Outcome:
    assert recipe.frames
    settings, precision = recipe.backbone, resolve_precision(recipe.precision)
    if settings.takes_weights:
        settings = replace(settings, weights=RANDOM_WEIGHTS)
    frames = _MadeFrames(recipe)

    def encode(backbone: Backbone, clips: int, length: int, steps: int) -> ClipFeatures:
        clip = ClipFrames("made", length, frames.read)
        *_, last = extract(backbone, [clip] * clips, steps, recipe.grid)
        if not isinstance(last, ClipFeatures):
            raise PosvcError(last.reason)
        return last

    on_cpu = load_backbone(settings, "float32", "cpu")
    _scale_on_first_use(on_cpu)
    expected = encode(on_cpu, 1, COMPARED_FRAMES, COMPARED_STEPS)
    on_card = load_backbone(settings, precision, setup.device)
    on_card.load_state_dict(on_cpu.state_dict())
    found = encode(on_card, setup.clips, COMPARED_FRAMES, COMPARED_STEPS)
    pairs = (found.sequence, expected.sequence), (found.map, expected.map)
    error = np.max([100 * np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in pairs])

    length = round(setup.clip.frames(recipe.frames))
    seconds = setup.seconds_of(lambda: encode(on_card, setup.clips, length, recipe.steps))
    seconds /= setup.clips
    speed = f"{setup.clip_seconds / seconds:,.0f}x real time in {precision}"
    return Outcome.judged(error, LIMIT, "%", speed, seconds)


class _MadeFrames:
    """A few frames, over and over. Flow is brought to 8 bits as it is read, as in a job."""

    def __init__(self, recipe: FeatureRecipe) -> None:
        assert recipe.frames
        width, height = scaled_size(*SOURCE_SIZE, recipe.frames)
        self._is_flow = recipe.flow is not None
        seeds = range(2 if self._is_flow else 3)
        frames = np.stack([moving_texture(5, height, width, seed) for seed in seeds], -1)
        self._frames = frames.astype(np.float32) / 8 - 16 if self._is_flow else frames

    def read(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        frames = (self._frames[index % len(self._frames)] for index in indices)
        return map(encode_flow, frames) if self._is_flow else frames


def _scale_on_first_use(backbone: Backbone) -> None:
    """Give every layer an output of deviation 1, as training roughly does.

    As they are built, some layers are all zeros, which would hide their faults, and others let the
    signal fade until it is too faint for float16.
    """

    def scale(layer: Any, _: object, output: Tensor) -> Tensor:
        hooks.pop(layer).remove()
        for weights in layer.parameters():
            weights /= output.std()
        return output / output.std()

    layers = [m for m in backbone.modules() if isinstance(m, nn.Conv2d | nn.Conv3d | nn.Linear)]
    random = torch.Generator().manual_seed(0)
    for layer in layers:
        if not layer.weight.any():
            layer.weight.normal_(generator=random)
    hooks = {layer: layer.register_forward_hook(scale) for layer in layers}
