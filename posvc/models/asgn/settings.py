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
    # What is visual in Eq. 5: a tag whose module is active enough, or just the supervising tags.
    sentinel: Literal["activations", "tags"] = "activations"
    first_state: Literal["zeros", "video"] = "zeros"  # of LSTM^d
    module_norm: Literal["group", "none"] = "group"  # of each module's sum
    stream_scaling: Literal["width", "none"] = "width"  # wide streams are scaled down
    shortcuts: bool = False  # from the mean of V to each word, and around LSTM^d

    def __post_init__(self) -> None:
        if self.attention != "none" and not self.guider:
            raise ValueError("attention needs the guider. Set guider: true, or attention: none.")
        if not self.supervision:
            raise ValueError("supervision is empty. Name at least one tag, such as NOUN.")

    def pos_stage(self) -> Self | None:
        if not self.guider:
            return None
        plain = replace(self, attention="none", attention_size=1, supervision=("NOUN", "VERB"))
        return replace(plain, sentinel="activations", first_state="zeros", shortcuts=False)

    @property
    def has_tag_table(self) -> bool:
        return self.guider
