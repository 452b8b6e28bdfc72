"""The metrics that a pretrained network computes. They need a download, so a user asks for them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from posvc.files import expand_home
from posvc.settings.base import Count, Interval, Settings

LearnedName = Literal["BERTScore", "FrameScore"]


@dataclass(frozen=True)
class LearnedMetric(Settings):
    name: ClassVar[LearnedName]
    model: str  # a name on the Hugging Face hub, or a folder

    @property
    def local_path(self) -> Path | None:
        path = expand_home(self.model)
        return path if path.is_dir() else None


@dataclass(frozen=True)
class BertScore(LearnedMetric):
    name = "BERTScore"
    layer: Count  # whose output is compared


@dataclass(frozen=True)
class FrameScore(LearnedMetric):
    name = "FrameScore"
    frames: Annotated[int, Interval(ge=1, le=256)]  # of each clip


@dataclass(frozen=True)
class MetricModels(Settings):
    BERTScore: BertScore
    FrameScore: FrameScore
