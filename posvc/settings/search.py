"""How a trained model's captions are searched for."""

from dataclasses import dataclass
from typing import Annotated, Literal

from posvc.settings.base import Interval, Settings

WIDEST_BEAM = 1000

Beam = Annotated[int, Interval(ge=1, le=WIDEST_BEAM)]


@dataclass(frozen=True)
class SearchSettings(Settings):
    beam: Beam
    max_words: Annotated[int, Interval(ge=1, le=1000)]
    # consensus: of many samples, the one most like the others
    method: Literal["beam", "consensus"] = "beam"
    samples: Annotated[int, Interval(ge=1, le=1000)] = 128  # consensus only
    temperature: Annotated[float, Interval(ge=0.01, le=100)] = 0.7  # of those samples
