"""Consensus decoding: of many sampled captions, the one that is most like them all.

The samples stand in for the references, so this is the caption with the best expected CIDEr-D
(minimum Bayes risk), where beam search finds the likeliest one.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from posvc.metrics.cider import CiderD
from posvc.models.interface import Decoder, Ids, Lent
from posvc.search.simple import sample_at
from posvc.settings.search import SearchSettings
from posvc.text.vocabulary import Vocabulary

Rarity = Callable[[str], float]


@dataclass(frozen=True)
class Poll:
    """What may be said of one video: a model's samples, and any captions that it lends them."""

    samples: Sequence[Ids]
    lent: Lent | None
    decode: Callable[[Ids], Sequence[str]]
    rarity: Rarity

    @cached_property
    def votes(self) -> dict[Ids, float]:
        """Each distinct caption's share of the whole weight."""
        votes: dict[Ids, float] = defaultdict(float)
        votes |= {ids: n / len(self.samples) for ids, n in Counter(self.samples).items()}
        if self.lent:
            for ids, weight in zip(self.lent.captions, self.lent.weights, strict=True):
                votes[ids] += weight
        total = sum(votes.values())
        return {ids: weight / total for ids, weight in votes.items()}

    def best(self, candidates: Sequence[Ids]) -> Ids:
        """The first of those that score best when the poll's captions are the references."""
        distinct, weights = list(dict.fromkeys(candidates)), np.array([*self.votes.values()])
        if self.lent:
            return distinct[self.lent.cider.against([*self.votes], weights, distinct).argmax()]
        voters, texts = ([*map(self.decode, each)] for each in (self.votes, distinct))
        cider = CiderD({0: [*voters, *texts]}, self.rarity)
        return distinct[cider.against(voters, weights, texts).argmax()]


def drawn_poll(
    decoder: Decoder,
    lent: Lent | None,
    vocabulary: Vocabulary,
    rarity: Rarity,
    search: SearchSettings,
) -> Poll:
    """For the decoder's one video. Every video gets the same random numbers."""
    shape = search.samples, search.max_words
    quantiles = 1 - torch.rand(shape, generator=torch.Generator().manual_seed(0))
    samples = sample_at(decoder, quantiles, search.temperature)
    return Poll(list(map(tuple, samples)), lent, vocabulary.decode, rarity)


def word_rarity(vocabulary: Vocabulary) -> Rarity:
    """Stands in for the inverse document frequency, which few model folders hold."""
    counts = {word: sum(tags.values()) for word, tags in vocabulary.tag_counts.items()}
    most = max(counts.values(), default=1)
    return lambda word: math.log((most + 1) / counts.get(word, 1))
