"""SA-LSTM: an LSTM with soft attention over time (Yao et al., ICCV 2015)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from posvc.models.family import (
    ATTENTION_OVER_TIME,
    Family,
    ModelSettings,
    TrainingCost,
    departures_beside,
)
from posvc.settings.base import Count
from posvc.settings.training import Dropout

if TYPE_CHECKING:
    from posvc.models.sa_lstm.model import SaLstm


@dataclass(frozen=True)
class SaLstmSettings(ModelSettings):
    type: Literal["sa-lstm"]
    embedding_size: Count  # of words, and of the layer before the softmax
    hidden_size: Count
    attention_size: Count
    dropout: Dropout
    feature_dropout: Dropout  # on the backbones' vectors


def build(settings: SaLstmSettings, widths: Sequence[int], vocabulary_size: int) -> "SaLstm":
    from posvc.models.sa_lstm.model import SaLstm

    return SaLstm(settings, widths, vocabulary_size)


def cost(settings: SaLstmSettings) -> TrainingCost:
    """A core learns 29 captions a second at the `paper` preset's sizes."""
    return TrainingCost(caption=(settings.hidden_size / 512) ** 2 / 29)


FAMILY = Family(
    title="SA-LSTM",
    settings=SaLstmSettings,
    reads="sequence",
    trains_like="gfn",
    build=build,
    signals=(ATTENTION_OVER_TIME,),
    departures=departures_beside(__file__),
    cost=cost,
)
