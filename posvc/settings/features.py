"""Everything that decides a feature set."""

from dataclasses import dataclass
from typing import Literal

from posvc.settings.backbones import BackboneSettings
from posvc.settings.base import Count, Settings
from posvc.settings.video import FlowSettings, FrameRequest

Precision = Literal["auto", "float32", "bfloat16", "float16"]


@dataclass(frozen=True)
class FeatureRecipe(Settings):
    """How a clip becomes at most `steps` vectors and one `grid` x `grid` map."""

    name: str
    backbone: BackboneSettings
    steps: Count
    grid: Count
    precision: Precision
    frames: FrameRequest | None  # None for features that the user already has
    flow: FlowSettings | None  # set when the backbone reads flow
