"""Retrieval: the training caption that agrees best with those of the nearest clips.

After Devlin et al. (2015), Exploring Nearest Neighbor Approaches for Image Captioning.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal, Self

from posvc.models.family import Family, ModelSettings, TrainingCost
from posvc.settings.base import Interval

if TYPE_CHECKING:
    from posvc.models.retrieval.model import Retrieval


@dataclass(frozen=True)
class RetrievalSettings(ModelSettings):
    type: Literal["retrieval"]
    neighbours: Annotated[int, Interval(ge=1, le=100)]
    temperature: Annotated[float, Interval(ge=0.001)]  # the lower, the more the nearest count

    def untrained(self) -> Self:
        return self


def build(settings: RetrievalSettings, widths: Sequence[int], vocabulary_size: int) -> "Retrieval":
    from posvc.models.retrieval.model import Retrieval

    return Retrieval(settings, widths, vocabulary_size)


FAMILY = Family(
    title="Retrieval",
    settings=RetrievalSettings,
    reads="sequence",
    trains_like="gfn",
    build=build,
    every_word=True,
    cost=lambda settings: TrainingCost(caption=0, gpu_step=0),
)
