"""Where a dataset's videos and captions come from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from posvc.settings.base import Interval, Settings

Format = Literal["table", "msvd", "msrvtt", "activitynet", "demo"]


@dataclass(frozen=True)
class SourceSettings(Settings):
    """`captions` is a file, or the folder of a dataset's annotations. `clips` sizes the demo."""

    format: Format
    videos: Path | None = None
    captions: Path | None = None
    clips: Annotated[int, Interval(ge=6, le=100_000)] | None = None

    def __post_init__(self) -> None:
        if self.format == "demo" and self.clips is None:
            raise ValueError("the demo needs 'clips', the number of clips to render.")
        if self.format != "demo" and self.clips is not None:
            raise ValueError("only the demo takes 'clips'. Remove it.")
