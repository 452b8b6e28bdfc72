"""Sizes and ablation switches of ASGN."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from posvc.settings.base import Count
from posvc.settings.families import ModelSettings
from posvc.settings.training import Dropout

# fmt: off
UniversalTag = Literal[
    "NOUN", "VERB", "ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NUM", "PART", "PRON",
    "PROPN", "PUNCT", "SCONJ", "SYM", "X",
]
# fmt: on


@dataclass(frozen=True)
class AsgnSettings(ModelSettings):
    """The paper's rows, as (guider, attention).

    ASGN is (false, none), +L is (true, none), +LA is (true, lu) and +LNA is (true, pos).
    """

    type: Literal["asgn"]
    module_width: Count  # N_c
    module_bottleneck: Count
    hidden_size: Count  # N_h
    attention_size: Count  # l
    dropout: Dropout
    feature_dropout: Dropout  # on the backbones' maps
    guider: bool
    attention: Literal["none", "lu", "pos"]
    supervision: tuple[UniversalTag, ...]  # the modules whose mean activation is R in Eq. 5
    sentinel: Literal["tags"] | None = None  # in Eq. 5, just the supervising tags are visual
    first_state: Literal["video"] | None = None  # of LSTM^d; without it, zeros
    module_norm: Literal["none"] | None = None  # without it, each module's sum is normalised
    stream_scaling: Literal["none"] | None = None  # without it, wide streams are scaled down
    shortcuts: bool | None = None  # from the mean of V to each word, and around LSTM^d

    def __post_init__(self) -> None:
        if self.attention != "none" and not self.guider:
            raise ValueError("attention needs the guider. Set guider: true, or attention: none.")
        if not self.supervision:
            raise ValueError("supervision is empty. Name at least one tag, such as NOUN.")

    def pos_stage(self) -> Self | None:
        if not self.guider:
            return None
        plain = replace(self, attention="none", attention_size=1, supervision=("NOUN", "VERB"))
        return replace(plain, sentinel=None, first_state=None, shortcuts=None)

    @property
    def has_tag_table(self) -> bool:
        return self.guider
