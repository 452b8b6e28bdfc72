"""GFN's sizes and ablation switches."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from posvc.errors import PosvcError
from posvc.settings.base import Count
from posvc.settings.families import ModelSettings
from posvc.settings.training import Dropout

Fusion = Literal["cross_gating", "concatenation", "mcb", "mlb", "addition"]


@dataclass(frozen=True)
class GfnSettings(ModelSettings):
    type: Literal["gfn"]
    embedding_size: Count  # of words and of tags
    hidden_size: Count  # the captioner's LSTMs, and its fused video vectors
    pos_hidden_size: Count  # the same in the POS generator
    attention_size: Count
    dropout: Dropout
    feature_dropout: Dropout  # on the backbones' vectors
    alignment: Literal["pad", "resample"]  # how a shorter stream meets a longer one
    fusion: Fusion
    # none: no POS generator. predicted: the paper. control: trained to obey a caption's own tags.
    guidance: Literal["none", "predicted", "control"]

    def pos_stage(self) -> Self | None:
        """These settings, less all that the POS stage does not depend on."""
        if self.guidance == "none":
            return None
        return replace(self, hidden_size=self.pos_hidden_size, guidance="predicted")

    @property
    def takes_syntax(self) -> bool:
        return self.guidance != "none"

    def check_streams(self, count: int) -> None:
        if count != 2 and self.fusion != "concatenation":
            raise PosvcError(
                f"GFN's fusion '{self.fusion}' joins two feature streams, not {count}. "
                "Name two backbones, or set fusion to concatenation."
            )
