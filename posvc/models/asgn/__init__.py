"""ASGN: the adaptive semantic guidance network (Xiao et al., EMNLP 2019)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from posvc.models.asgn.settings import AsgnSettings
from posvc.models.family import Family, Signal, TrainingCost, departures_beside

if TYPE_CHECKING:
    from posvc.models.asgn.model import Asgn

SIGNALS = (
    Signal(
        "tag_probabilities",
        "Tag probabilities",
        "The chance of each tag for this word, from 0 to 1.",
        over="tags",
        top=1,
    ),
    Signal(
        "module_activations",
        "Module activations",
        "What each tag's module passes on.",
        over="tags",
    ),
    Signal(
        "sentinel_gate",
        "Sentinel gate",
        "The share of the video that reaches this word.",
        over="word",
        top=1,
    ),
    Signal(
        "attention",
        "Attention over space",
        "The weight of each region of the map.",
        over="regions",
    ),
)


def build(settings: AsgnSettings, widths: Sequence[int], vocabulary_size: int) -> "Asgn":
    from posvc.models.asgn.model import Asgn

    return Asgn(settings, widths, vocabulary_size)


def cost(settings: AsgnSettings) -> TrainingCost:
    """A core learns 18 captions a second at the paper's sizes."""
    return TrainingCost(caption=(settings.hidden_size / 1024) ** 2 / 18)


FAMILY = Family(
    title="ASGN",
    settings=AsgnSettings,
    reads="map",
    build=build,
    signals=SIGNALS,
    departures=departures_beside(__file__),
    cost=cost,
)
