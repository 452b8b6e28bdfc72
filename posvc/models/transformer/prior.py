"""Which words people would use of a video, estimated from the training clips with no gradient.

Both estimates leave a training clip itself out. So the decoder learns to trust them as far as they
hold for a new video, which a network that has memorised its few thousand clips cannot tell it.

Shapes: V videos, C clips in memory, W words.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from posvc.models.batch import Videos
from posvc.models.memory import SAME_CLIP, ClipMemory
from posvc.models.transformer.settings import TransformerSettings

ESTIMATES = 2  # by the nearest clips, and by ridge regression
NOISE = 0.005  # in uses a caption: a smaller estimate tells nothing


class _Uses(NamedTuple):
    """A sparse (W, C) table of how often a clip's captions use a word, on average."""

    clips: Tensor
    starts: Tensor  # (W,) of each word's entries
    uses: Tensor


class WordPrior(ClipMemory):
    def __init__(
        self, settings: TransformerSettings, widths: Sequence[int], vocabulary_size: int
    ) -> None:
        super().__init__(widths, vocabulary_size)
        self.settings = settings

    def forward(self, videos: Videos) -> tuple[Tensor, Tensor]:
        """Each word's expected uses in a caption, and the logarithm of that over its usual uses.

        Both are (V, ESTIMATES, W).
        """
        regressed, (clips, weights) = self.regressed(videos), self.neighbours(videos)
        near = torch.zeros_like(regressed).scatter(1, clips, weights)
        even = torch.full_like(near[:1], 1 / near.shape[1])
        mixtures = torch.cat([even, torch.stack([near, regressed], 1).flatten(0, 1)])  # (., C)
        clips, starts, uses = (part.to(near.device) for part in self._uses)
        table = mixtures.T.contiguous()
        mixed = embedding_bag(clips, table, starts, mode="sum", per_sample_weights=uses).T
        expected = mixed[1:].clamp_min(0).contiguous().unflatten(0, (-1, ESTIMATES))
        return expected, ((expected + NOISE) / (mixed[0] + NOISE)).log()

    def neighbours(self, videos: Videos) -> tuple[Tensor, Tensor]:
        count, temperature = self.settings.neighbours, self.settings.temperature
        return self.nearest(videos, count, temperature, others_only=True)

    def regressed(self, videos: Videos) -> Tensor:
        """(V, C): ridge regression's prediction of anything is this mixture of the clips' values.

        Dropping a clip's own weight h, and dividing by 1 - h, equals fitting without that clip.
        """
        queries = self.queries(videos)
        others = queries @ self.keys.to(queries).T <= SAME_CLIP
        weights = queries @ self._solved.to(queries)
        weights = weights * others / (1 - (weights * ~others).sum(1, keepdim=True))
        mean = others / others.sum(1, keepdim=True).clamp_min(1)
        return weights + (1 - weights.sum(1, keepdim=True)) * mean

    @cached_property
    def _solved(self) -> Tensor:
        """(channels, C)."""
        keys = self.keys.double()
        penalty = self.settings.ridge * torch.eye(keys.shape[1], device=keys.device)
        solved: Tensor = torch.linalg.solve(keys.T @ keys + penalty, keys.T)
        return solved.float()

    @cached_property
    def _uses(self) -> _Uses:
        size, device = len(self.counts), self.counts.device
        owners = torch.arange(size, device=device).repeat_interleave(self.counts)
        pairs = self.words.long() * size + owners.repeat_interleave(self.lengths)
        pairs, times = pairs.unique(return_counts=True)
        starts = torch.searchsorted(pairs, torch.arange(self.vocabulary_size, device=device) * size)
        return _Uses(pairs % size, starts, times / self.counts[pairs % size])
