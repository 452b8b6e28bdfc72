"""GFN: the gated fusion network with POS sequence guidance (Wang et al., ICCV 2019)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from posvc.models.family import ATTENTION_OVER_TIME, Family, TrainingCost, departures_beside
from posvc.models.gfn.settings import GfnSettings

if TYPE_CHECKING:
    from posvc.models.gfn.model import Gfn


def build(settings: GfnSettings, widths: Sequence[int], vocabulary_size: int) -> "Gfn":
    from posvc.models.gfn.model import Gfn

    return Gfn(settings, widths, vocabulary_size)


def cost(settings: GfnSettings) -> TrainingCost:
    """A core learns 26 captions a second at the paper's sizes."""
    return TrainingCost(caption=(settings.hidden_size / 512) ** 2 / 26)


FAMILY = Family(
    title="GFN",
    settings=GfnSettings,
    reads="sequence",
    build=build,
    signals=(ATTENTION_OVER_TIME,),
    departures=departures_beside(__file__),
    cost=cost,
)
