"""A pretrained vision-language model: its language model reads what its vision tower stored."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from posvc.models.family import Family, Pretrained, departures_beside
from posvc.models.vlm.settings import VlmSettings
from posvc.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from posvc.models.vlm.model import Vlm


def build(
    settings: VlmSettings, widths: Sequence[int], vocabulary_size: int, *, base: Pretrained
) -> "Vlm":
    from posvc.models.vlm.model import Vlm

    return Vlm(settings, widths[0], base)


def tokenizer(settings: VlmSettings, vocabulary: Vocabulary, *, base: Pretrained) -> Vocabulary:
    from posvc.models.vlm.tokens import SubWords, Tokens

    tokens = Tokens(base)
    return SubWords(tokens.names, vocabulary.tag_counts, vocabulary.templates, tokens)


FAMILY = Family(
    title="VLM",
    settings=VlmSettings,
    reads="sequence",
    pretrained_with="vision_tower",
    build=build,
    tokenizer=tokenizer,
    departures=departures_beside(__file__),
)
