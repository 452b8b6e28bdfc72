"""Decoding that admits only the words that were seen under each requested tag."""

from collections.abc import Sequence

import torch
from torch import Tensor

from posvc.errors import PosvcError
from posvc.models.batch import padded
from posvc.models.gfn.pos import END
from posvc.models.interface import Decoder
from posvc.text.tagsets import GFN_TAGS
from posvc.text.vocabulary import EOS, Vocabulary


def tag_shares(vocabulary: Vocabulary) -> Tensor:
    """(tags, W): the share of each word's uses in training that fell under each tag."""
    counts = [[0] * len(vocabulary) for _ in GFN_TAGS]
    rows = dict(zip(GFN_TAGS, counts, strict=True))
    for index, word in enumerate(vocabulary.words):
        for tag, count in vocabulary.tag_counts.get(word, {}).items():
            rows[tag][index] = count
    counts[END][EOS] = 1
    table = torch.tensor(counts)
    return table / table.sum(0).clamp(min=1)


class StrictDecoder:
    """Weights each word's probability by the word's share under its position's tag.

    A word never seen under the tag is ruled out, and a tagger's rare slip admits a word only
    faintly. The caption ends where its template does.
    """

    def __init__(
        self, decoder: Decoder, shares: Tensor, templates: Sequence[Sequence[int]]
    ) -> None:
        for tag in sorted({tag for template in templates for tag in template}):
            if not shares[tag].any():
                raise PosvcError(
                    f"This model knows no word with the tag {GFN_TAGS[tag]}. "
                    "Ask for other tags, or leave strict decoding off."
                )
        self.decoder, self.start = decoder, decoder.start
        self.log_shares = shares.log().to(self.start.device)
        ended = [[*template, END] for template in templates]
        self.tags_left = padded(ended, END).to(self.start.device)  # (V, positions to come)

    def step(self, previous: Tensor) -> Tensor:
        tags, self.tags_left = self.tags_left[:, :1], self.tags_left[:, 1:]
        return self.decoder.step(previous) + self.log_shares[tags]

    def select(self, videos: Tensor) -> None:
        self.decoder.select(videos)
        self.tags_left = self.tags_left[videos]

    def branch(self, parents: Tensor) -> None:
        self.decoder.branch(parents)
