"""Consensus decoding: of many sampled captions, the one that is most like them all.

The samples stand in for the references, so this is the caption with the best expected CIDEr-D
(minimum Bayes risk), where beam search finds the likeliest one.
"""

import math
from collections.abc import Callable, Sequence

import torch

from posvc.metrics.cider import CiderD
from posvc.models.interface import Decoder
from posvc.search.simple import sample_at
from posvc.settings.search import SearchSettings
from posvc.text.vocabulary import Vocabulary

Rarity = Callable[[str], float]


def consensus_caption(
    decoder: Decoder, vocabulary: Vocabulary, rarity: Rarity, search: SearchSettings
) -> list[int]:
    """The word ids for the decoder's one video. Every video gets the same random numbers."""
    shape = search.samples, search.max_words
    quantiles = 1 - torch.rand(shape, generator=torch.Generator().manual_seed(0))
    samples = sample_at(decoder, quantiles, search.temperature)
    return samples[most_typical([tuple(vocabulary.decode(ids)) for ids in samples], rarity)]


def most_typical(captions: Sequence[tuple[str, ...]], rarity: Rarity) -> int:
    """The place of the caption that scores best when all of them are the references."""
    distinct = list(dict.fromkeys(captions))
    scores = CiderD({0: captions}, rarity).score([0] * len(distinct), distinct)
    return captions.index(distinct[scores.argmax()])


def word_rarity(vocabulary: Vocabulary) -> Rarity:
    """Stands in for the inverse document frequency, which a model folder does not hold."""
    counts = {word: sum(tags.values()) for word, tags in vocabulary.tag_counts.items()}
    most = max(counts.values(), default=1)
    return lambda word: math.log((most + 1) / counts.get(word, 1))
