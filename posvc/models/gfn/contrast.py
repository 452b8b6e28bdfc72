"""Not in the paper: classifier-free guidance, with a template as the condition."""

from dataclasses import dataclass

from torch import Tensor

from posvc.models.interface import Decoder


@dataclass(frozen=True)
class ContrastDecoder:
    """Goes `strength` further in the direction that the template moves each word's log-probability.

    By Bayes' rule, that weights a word by how likely it makes the template. None is ruled out.
    """

    asked: Decoder
    unasked: Decoder
    strength: float

    @property
    def start(self) -> Tensor:
        return self.asked.start

    def step(self, previous: Tensor) -> Tensor:
        asked, unasked = self.asked.step(previous), self.unasked.step(previous)
        return (asked + self.strength * (asked - unasked)).log_softmax(-1)

    def select(self, videos: Tensor) -> None:
        self.asked.select(videos)
        self.unasked.select(videos)

    def branch(self, parents: Tensor) -> None:
        self.asked.branch(parents)
        self.unasked.branch(parents)
