"""A small transformer decoder on frozen features, told which words similar clips were given."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from posvc.models.family import Family, TrainingCost
from posvc.models.transformer.settings import TransformerSettings

if TYPE_CHECKING:
    from posvc.models.transformer.model import Transformer


def build(
    settings: TransformerSettings, widths: Sequence[int], vocabulary_size: int
) -> "Transformer":
    from posvc.models.transformer.model import Transformer

    return Transformer(settings, widths, vocabulary_size)


def cost(settings: TransformerSettings) -> TrainingCost:
    """A core learns 330 captions a second with two layers of 256."""
    return TrainingCost(caption=(1 + settings.layers / 2 * (settings.hidden_size / 256) ** 2) / 660)


FAMILY = Family(
    title="Transformer", settings=TransformerSettings, reads="sequence", build=build, cost=cost
)
