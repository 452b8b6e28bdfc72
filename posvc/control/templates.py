"""A video's likeliest templates, by beam search over the POS generator."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from posvc.models.batch import Videos
from posvc.models.gfn.attention import Memory
from posvc.models.gfn.pos import END, PosGenerator
from posvc.models.interface import ModelDecoder, Tensors
from posvc.search.beam import best_captions
from posvc.text.vocabulary import EOS, UNK

FIRST_TAG = UNK + 1  # search sees the tags as words: they follow the markers, and END is EOS


@torch.no_grad()
def likely_templates(
    generator: PosGenerator,
    videos: Videos,
    prefix: Sequence[int],
    usable: Tensor,
    count: int,
    max_tags: int,
) -> list[list[list[int]]]:
    """Up to `count` for each video: `prefix`, and then tags that are `usable` (tags,)."""
    memory, hidden, cell = generator.encode(videos)
    step = _TagStep(generator, prefix, usable.to(hidden.device))
    decoder = ModelDecoder(step, memory, (hidden[:, None], cell[:, None]))
    return [
        [[word - FIRST_TAG for word in words] for words in found]
        for found in best_captions(decoder, count, max_tags, count)
    ]


@dataclass(frozen=True)
class _TagStep:
    generator: PosGenerator
    prefix: Sequence[int]
    usable: Tensor

    def __call__(
        self, context: Tensors, state: Tensors, previous: Tensor, position: int
    ) -> tuple[Tensor, Tensors]:
        tags = torch.where(previous < FIRST_TAG, END, previous - FIRST_TAG)
        logits, hidden, cell = self.generator.step(Memory(*context), tags, *state)
        allowed = self.usable
        if position < len(self.prefix):
            allowed = torch.arange(len(allowed), device=allowed.device) == self.prefix[position]
        logits = logits.masked_fill(~allowed, -torch.inf)
        as_words = torch.nn.functional.pad(logits, (FIRST_TAG, 0), value=-torch.inf)
        as_words[..., EOS], as_words[..., FIRST_TAG + END] = logits[..., END], -torch.inf
        return as_words, (hidden, cell)
