"""How captions become words and tags."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from posvc.settings.base import Count, Settings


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
        path = Path(self.model).expanduser() if self.model else None
        return path if path and path.exists() else None


@dataclass(frozen=True)
class TextSettings(Settings):
    tagger: TaggerSettings
    min_count: Count
    max_words: Count
