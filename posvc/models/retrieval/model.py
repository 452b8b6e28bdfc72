"""The neighbours' captions in order of agreement, as a model that any search can read.

Each caption is a hundred times as likely as the next. So greedy search, beam search and consensus
all find the first, and the n best are the first n.

Shapes: V videos, K hypotheses, R ranked captions of at most L positions, W words.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from posvc.models.batch import Videos, padded
from posvc.models.interface import Ids, StepModel, Tensors, TrainingClips
from posvc.models.memory import ClipMemory
from posvc.models.retrieval import RetrievalSettings
from posvc.text.vocabulary import EOS, PAD

RANKED = 100
RANK_STEP = math.log(100)


class Retrieval(StepModel):
    def __init__(
        self, settings: RetrievalSettings, widths: Sequence[int], vocabulary_size: int
    ) -> None:
        super().__init__()
        self.settings, self.memory = settings, ClipMemory(widths, vocabulary_size)

    def study(self, clips: TrainingClips) -> None:
        self.memory.add(clips)

    def encode(self, videos: Videos) -> tuple[Tensors, Tensors]:
        """The captions (V, R, L), and which of them each hypothesis has followed (V, 1, R)."""
        near = self.memory.nearest(videos, self.settings.neighbours, self.settings.temperature)
        rows = [row for clips in zip(*near, strict=True) for row in self._ranked(*clips)]
        captions = padded(rows, PAD).view(len(videos), RANKED, -1).to(near[0].device)
        return (captions,), (captions[:, None, :, 0] != PAD,)

    def advance(
        self, context: Tensors, state: Tensors, previous: Tensor, position: int
    ) -> tuple[Tensor, Tensors]:
        (captions,), (followed,) = context, state
        last = captions.shape[2] - 1
        if position:
            followed = followed & (
                captions[:, None, :, min(position - 1, last)] == previous[..., None]
            )
        ranks = torch.arange(RANKED, device=previous.device)
        scores = torch.where(followed, -RANK_STEP * ranks, -torch.inf)
        logits = scores.new_full((*previous.shape, self.memory.vocabulary_size), -torch.inf)
        # Less likely than any whole caption, so only a limit on the length cuts one short.
        logits[..., EOS] = -RANK_STEP * RANKED
        words = captions[:, None, :, min(position, last)].expand_as(scores)
        return logits.scatter_reduce(-1, words, scores, "amax"), (followed,)

    def _ranked(self, clips: Tensor, weights: Tensor) -> list[Ids]:
        """R rows: captions with their EOS, and then empty ones."""
        captions, votes, cider = self.memory.lent(clips, weights)
        distinct = list(dict.fromkeys(captions))
        order = (-cider.against(captions, votes, distinct)).argsort(kind="stable")[:RANKED]
        return [(*distinct[index], EOS) for index in order] + [()] * (RANKED - len(order))
