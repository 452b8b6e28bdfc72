"""How a trained model's captions are searched for."""

from dataclasses import dataclass
from typing import Annotated

from posvc.settings.base import Interval, Settings


@dataclass(frozen=True)
class SearchSettings(Settings):
    beam: Annotated[int, Interval(ge=1, le=1000)]
    max_words: Annotated[int, Interval(ge=1, le=1000)]
