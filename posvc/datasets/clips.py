"""The one form that every dataset is read into."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")
Origin = tuple[str, float, float]  # the video that a clip was cut from, and the seconds
DRAWN = "drawn-"  # begins the `content` of a video that is known by its recipe, not by its bytes


@dataclass(frozen=True, slots=True)
class Clip:
    """A whole video or a stretch of one, in seconds, with its captions as they were written."""

    id: str
    video: str
    split: Split
    captions: tuple[str, ...]
    start: float | None = None
    end: float | None = None


@dataclass(frozen=True)
class Listing:
    """The ids of all annotated clips, even of those whose video is absent."""

    splits: dict[Split, list[str]]  # each in the order that a file without ids follows
    aliases: dict[str, str]  # a clip's other name, such as MSVD's vid1301


@dataclass(frozen=True, slots=True)
class Segment:
    """A clip as the video stages see it: editing captions or splits does not change it."""

    clip: str
    start: float | None = None
    end: float | None = None


@dataclass(frozen=True, slots=True)
class Video:
    """A video file and its clips. `path` is None where no file was found."""

    id: str
    path: Path | None
    segments: tuple[Segment, ...]
    folder_fps: float | None = None  # set only where `path` is a folder of numbered frames
    content: str | None = None  # a digest of its bytes, so that a shard can tell what changed
