"""From a video to features: which frames are decoded, their flow, and what a backbone makes."""

from dataclasses import dataclass
from typing import Annotated, Literal

from posvc.settings.backbones import BackboneSettings
from posvc.settings.base import Count, Interval, Settings

FlowBackend = Literal["auto", "opencv-cuda", "triton", "cpu", "opencv"]
Precision = Literal["auto", "float32", "bfloat16", "float16"]
Side = Annotated[int, Interval(ge=16, le=2160)]
Rate = Annotated[float, Interval(gt=0, le=240)]


@dataclass(frozen=True)
class FrameRequest(Settings):
    """Frames at a steady rate over a whole video (`fps`), or `count` stills spread over each clip.

    Frames at a rate are resized to `short_side`. Stills are only ever shrunk to it, since their
    backbone resizes them once more.
    """

    colour: Literal["rgb", "grey"]
    short_side: Side
    fps: Rate | None = None
    count: Count | None = None


@dataclass(frozen=True)
class FrameSettings(Settings):
    fps: Rate
    short_side: Side
    still_short_side: Side


@dataclass(frozen=True)
class FlowSettings(Settings):
    backend: FlowBackend
    median: bool
    fps: Rate
    short_side: Side

    @property
    def frames(self) -> FrameRequest:
        return FrameRequest("grey", self.short_side, fps=self.fps)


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
