"""A pretrained vision-language model: it reads what its vision tower stored, or else the frames."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from posvc.models.family import Family, Pretrained, TrainingCost, departures_beside
from posvc.models.vlm.settings import VlmSettings
from posvc.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from posvc.models.interface import CaptionModel


def build(
    settings: VlmSettings, widths: Sequence[int], vocabulary_size: int, *, base: Pretrained
) -> "CaptionModel":
    from posvc.backbones.architectures import runs_apart
    from posvc.models.vlm.model import Vlm
    from posvc.models.vlm.whole import WholeVlm

    return Vlm(settings, widths[0], base) if runs_apart(base.folder) else WholeVlm(settings, base)


def tokenizer(settings: VlmSettings, vocabulary: Vocabulary, *, base: Pretrained) -> Vocabulary:
    from posvc.models.vlm.tokens import SubWords, Tokens

    tokens = Tokens(base)
    return SubWords(tokens.names, vocabulary.tag_counts, vocabulary.templates, tokens)


def stand_in(folder: Path) -> Pretrained:
    import num2words  # noqa: F401 (A lack of the extra's packages should show here.)
    import peft  # noqa: F401
    import transformers

    from posvc.models.vlm.tiny import save_tiny

    transformers.logging.disable_progress_bar()
    return Pretrained(save_tiny(folder, [], spread=0.05), folder)  # More magnifies 16-bit rounding.


def cost(settings: VlmSettings) -> TrainingCost:
    """Derived for SmolVLM2-256M, and not measured: docs/performance.md says how."""
    passes = {"none": 0, "lora": 2, "whole": 3}[settings.tuning]  # each as costly as a forward one
    token = passes * 0.0025
    prompt_tokens = 70 * settings.frames + 25
    return TrainingCost(caption=12 * token, clip=prompt_tokens * token, gpu_step=passes * 0.05)


FAMILY = Family(
    title="VLM",
    settings=VlmSettings,
    reads="sequence",
    pretrained_with="vision_tower",
    build=build,
    tokenizer=tokenizer,
    departures=departures_beside(__file__),
    cost=cost,
    stand_in=stand_in,
)
