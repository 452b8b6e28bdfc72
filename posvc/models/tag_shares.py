"""Under which tags each word was seen in training."""

import torch
from torch import Tensor

from posvc.text.tagsets import COARSE_END, COARSE_TAGS
from posvc.text.vocabulary import EOS, Vocabulary


def tag_shares(vocabulary: Vocabulary) -> Tensor:
    """(tags, W): the share of each word's uses in training that fell under each tag."""
    counts = [[0] * len(vocabulary) for _ in COARSE_TAGS]
    rows = dict(zip(COARSE_TAGS, counts, strict=True))
    for index, word in enumerate(vocabulary.words):
        for tag, count in vocabulary.tag_counts.get(word, {}).items():
            rows[tag][index] = count
    rows[COARSE_END][EOS] = 1
    table = torch.tensor(counts)
    return table / table.sum(0).clamp(min=1)
