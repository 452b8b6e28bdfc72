"""GFN's sizes and ablation switches."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

from posvc.errors import PosvcError
from posvc.settings.base import Count, Interval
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
    # Both as in the authors' code.
    gate_dropout: Dropout = 0.0  # on Eq. 3's gates, in cross gating and on psi
    state_dropout: Dropout = 0.0  # on the states of the POS generator and the decoder
    tied_embeddings: bool = False  # the output layer's weights embed the words too
    shortcuts: bool = False  # paths around the LSTMs, and from the mean of X to each word
    feature_shortcut: bool = False  # a linear path from the backbones' vectors to X
    # These three count only with `guidance: control`.
    asked_share: Annotated[float, Interval(gt=0, lt=1)] = 0.2  # learnt with their own tags
    tag_bias: bool = False  # each tag has its own learnt bias for each word
    contrast: Annotated[float, Interval(ge=0, le=10)] = 0.0  # see ContrastDecoder

    def __post_init__(self) -> None:
        if self.tied_embeddings and self.embedding_size != self.hidden_size:
            raise ValueError("tied_embeddings needs embedding_size to equal hidden_size. Set both.")

    def pos_stage(self) -> Self | None:
        """These settings, less all that the POS stage does not depend on."""
        if self.guidance == "none":
            return None
        return replace(
            self,
            hidden_size=self.pos_hidden_size,
            guidance="predicted",
            tied_embeddings=False,
            asked_share=GfnSettings.asked_share,
            tag_bias=False,
            contrast=0.0,
        )

    @property
    def takes_syntax(self) -> bool:
        return self.guidance != "none"

    def check_streams(self, count: int) -> None:
        if count != 2 and self.fusion != "concatenation":
            raise PosvcError(
                f"GFN's fusion '{self.fusion}' joins two feature streams, not {count}. "
                "Name two backbones, or set fusion to concatenation."
            )
