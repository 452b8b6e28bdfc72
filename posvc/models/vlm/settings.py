"""The settings of a pretrained vision-language model. Its checkpoint is that of its backbone."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

from posvc.errors import PosvcError
from posvc.settings.base import Interval
from posvc.settings.families import ModelSettings
from posvc.settings.training import Dropout


@dataclass(frozen=True)
class VlmSettings(ModelSettings):
    type: Literal["vlm"]
    frames: Annotated[int, Interval(ge=1, le=64)]
    prompt: str
    lead_in: str  # the answer's first words, which are given and are no part of the caption
    tuning: Literal["none", "lora", "whole"]
    rank: Annotated[int, Interval(ge=1, le=512)]  # of LoRA
    tagged_share: Dropout  # of the training captions, those that have their tags in the prompt
    precision: Literal["auto", "float32"]  # auto: bfloat16 on a machine that has it
    # Untuned, a sentence ends where its best next token is at most so many times as likely as that.
    brevity: Annotated[float, Interval(ge=1, le=1e6)] = 1.0

    def __post_init__(self) -> None:
        if len(self.prompt) + len(self.lead_in) > 2000:
            raise ValueError("prompt and lead_in have over 2,000 characters. Shorten them.")

    def untrained(self) -> Self | None:
        return replace(self, rank=1, tagged_share=0.0) if self.tuning == "none" else None

    def check_streams(self, count: int) -> None:
        if count != 1:
            raise PosvcError(f"A vlm reads one stream, its own vision tower, not {count}.")

    def own_steps(self) -> int:
        return self.frames

    @property
    def takes_syntax(self) -> bool:
        return self.tuning != "none" and self.tagged_share > 0
