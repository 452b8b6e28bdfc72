"""Where a dataset's videos and captions come from, and how captions become words and tags."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from posvc.files import expand_home
from posvc.settings.base import Count, Interval, Settings

Format = Literal["table", "msvd", "msrvtt", "activitynet", "vatex", "youcook2", "demo"]
Role = Literal["id", "caption", "split", "start", "end", "span"]  # of a caption file's field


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


@dataclass(frozen=True)
class TaggerSettings(Settings):
    """`model` replaces the English default: a path, or for spaCy also a package's name."""

    type: Literal["stanza", "spacy", "textblob"]
    model: str | None = None

    def __post_init__(self) -> None:
        if self.type == "textblob" and self.model is not None:
            raise ValueError("TextBlob takes no 'model'. Remove it.")

    @property
    def local_path(self) -> Path | None:
        """The model's file or folder, if `model` names one that exists."""
        path = expand_home(self.model) if self.model else None
        return path if path and path.exists() else None


@dataclass(frozen=True)
class TextSettings(Settings):
    tagger: TaggerSettings
    min_count: Count
    max_words: Count
