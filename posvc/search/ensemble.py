"""Several models that write one caption together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from posvc.models.interface import Decoder


@dataclass(frozen=True)
class Ensemble:
    """A decoder whose word probabilities are the mean of its members'."""

    members: Sequence[Decoder]

    @property
    def start(self) -> Tensor:
        return self.members[0].start

    def step(self, previous: Tensor) -> Tensor:
        log_probs = [member.step(previous) for member in self.members]
        return torch.stack(log_probs).logsumexp(0) - math.log(len(log_probs))

    def select(self, videos: Tensor) -> None:
        for member in self.members:
            member.select(videos)

    def branch(self, parents: Tensor) -> None:
        for member in self.members:
            member.branch(parents)


def together(members: Sequence[Decoder]) -> Decoder:
    """A lone member stays as it is, and so keeps its CUDA graphs."""
    return members[0] if len(members) == 1 else Ensemble(members)
