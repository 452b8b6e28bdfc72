"""The transformer's sizes, and how it draws on the training clips."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from posvc.settings.base import Count, Interval
from posvc.settings.families import ModelSettings
from posvc.settings.training import Dropout


@dataclass(frozen=True)
class TransformerSettings(ModelSettings):
    type: Literal["transformer"]
    layers: Annotated[int, Interval(ge=1, le=64)]
    heads: Count
    hidden_size: Count
    embedding_size: Count  # of words, going in and coming out
    dropout: Dropout
    feature_dropout: Dropout  # on the backbones' vectors
    asked_share: Annotated[float, Interval(gt=0, lt=1)]  # of captions, learnt with their own tags
    neighbours: Annotated[int, Interval(ge=1, le=100)]
    temperature: Annotated[float, Interval(ge=0.001)]  # the lower, the more the nearest count
    ridge: Annotated[float, Interval(ge=0.01)]  # the penalty of the regression onto words
    lent_weight: Annotated[float, Interval(ge=0, le=100)]  # of the neighbours in consensus

    def __post_init__(self) -> None:
        if self.hidden_size % self.heads:
            raise ValueError("hidden_size must be a multiple of heads. Change one of them.")

    def pos_stage(self) -> Self:
        """The planner depends on none of them."""
        return type(self)(self.type, 1, 1, 1, 1, 0.0, 0.0, 0.5, 1, 1.0, 1.0, 0.0)

    @property
    def takes_syntax(self) -> bool:
        return True
