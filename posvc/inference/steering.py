"""A decoder that is paid for saying certain words in certain places."""

from dataclasses import dataclass

import torch
from torch import Tensor

from posvc.models.interface import Decoder


@dataclass
class SteeredDecoder:
    """Adds each word's gain to its log-probability."""

    decoder: Decoder
    gains: Tensor  # (V, positions, W). Later positions have none.
    once: bool  # a word that a hypothesis has already said gains nothing

    def __post_init__(self) -> None:
        self.start = self.decoder.start
        self.said = self.start.new_zeros(len(self.start), 1, 0)  # (V, K, position)

    def step(self, previous: Tensor) -> Tensor:
        log_probs, position = self.decoder.step(previous), self.said.shape[2]
        self.said = torch.cat([self.said, previous[..., None]], 2)
        if position >= self.gains.shape[1]:
            return log_probs
        steered = log_probs + self.gains[:, position, None]
        return (
            steered.scatter_(2, self.said, log_probs.gather(2, self.said)) if self.once else steered
        )

    def select(self, videos: Tensor) -> None:
        self.decoder.select(videos)
        self.gains, self.said = self.gains[videos], self.said[videos]

    def branch(self, parents: Tensor) -> None:
        self.decoder.branch(parents)
        self.said = self.said.take_along_dim(parents[..., None], 1)
