"""How a trained model's captions are searched for."""

from dataclasses import dataclass
from typing import Annotated

from posvc.settings.base import Interval, Settings

Beam = Annotated[int, Interval(ge=1, le=1000)]


@dataclass(frozen=True)
class SearchSettings(Settings):
    beam: Beam
    max_words: Annotated[int, Interval(ge=1, le=1000)]
