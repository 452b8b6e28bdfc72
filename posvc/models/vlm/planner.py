"""Completes a template from the training captions' counts. It does not look at the video."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from posvc.models.interface import ModelDecoder, Templates, Tensors
from posvc.text.tagsets import COARSE_END, COARSE_TAGS

END = COARSE_TAGS.index(COARSE_END)
POSITIONS = 16  # Later ones count as the last.
LONGEST = 28  # of the templates that it completes


class TagCounts(nn.Module):
    """How often each tag followed two others, at each position. END stands before the first."""

    counts: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("counts", torch.zeros(POSITIONS, *[len(COARSE_TAGS)] * 3))

    def add(self, templates: Templates) -> None:
        seen = [
            (min(position, POSITIONS - 1), *tags[position : position + 3])
            for tags in ([END, END, *template, END] for template in templates)
            for position in range(len(tags) - 2)
        ]
        places = torch.tensor(seen, device=self.counts.device).unbind(1)
        self.counts.index_put_(places, self.counts.new_ones(()), accumulate=True)

    def complete(self, prefix: Sequence[int]) -> list[int]:
        tags = [END, END, *prefix]
        while (position := len(tags) - 2) < LONGEST:
            likeliest = int(self._probabilities(position)[tags[-2], tags[-1]].argmax())
            if likeliest == END:
                break
            tags.append(likeliest)
        return tags[2:]

    def decoder(self, videos: int) -> ModelDecoder:
        def advance(
            context: Tensors, state: Tensors, previous: Tensor, position: int
        ) -> tuple[Tensor, Tensors]:
            return self._probabilities(position)[state[0], previous].log(), (previous,)

        return ModelDecoder(advance, (), (torch.full((videos, 1), END, device=self.counts.device),))

    def _probabilities(self, position: int) -> Tensor:
        """(tags, tags, tags). Each context leans on the next shorter one, as on one more count."""
        triples = self.counts.sum(0)
        here = self.counts[min(position, POSITIONS - 1)]
        estimate = torch.full_like(triples, 1 / len(COARSE_TAGS))
        for counts in triples.sum((0, 1)), triples.sum(0), triples, here:
            estimate = (counts + estimate) / (counts.sum(-1, keepdim=True) + 1)
        return estimate
