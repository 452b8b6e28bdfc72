"""Finding a video's likeliest templates, and holding a caption strictly to one."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import torch
from torch import Tensor

from posvc.errors import PosvcError
from posvc.models.batch import Videos, padded
from posvc.models.interface import Decoder, SyntaxModel, Tensors
from posvc.search.beam import best_captions
from posvc.text.tagsets import COARSE_END, COARSE_TAGS
from posvc.text.vocabulary import EOS, UNK

END = COARSE_TAGS.index(COARSE_END)
FIRST_TAG = UNK + 1  # search sees the tags as words: they follow the markers, and END is EOS


@torch.no_grad()
def likely_templates(
    model: SyntaxModel,
    videos: Videos,
    prefix: Sequence[int],
    usable: Tensor,
    count: int,
    max_tags: int,
) -> list[list[list[int]]]:
    """Up to `count` for each video: `prefix`, and then tags that are `usable` (tags,)."""
    decoder = model.template_decoder(videos)

    def advance(
        context: Tensors, state: Tensors, previous: Tensor, position: int
    ) -> tuple[Tensor, Tensors]:
        tags = torch.where(previous < FIRST_TAG, END, previous - FIRST_TAG)
        logits, state = decoder.advance(context, state, tags, position)
        allowed = (
            torch.arange(len(usable)) == prefix[position] if position < len(prefix) else usable
        )
        logits = logits.masked_fill(~allowed.to(logits.device), -torch.inf)
        as_words = torch.nn.functional.pad(logits, (FIRST_TAG, 0), value=-torch.inf)
        as_words[..., EOS], as_words[..., FIRST_TAG + END] = logits[..., END], -torch.inf
        return as_words, state

    return [
        [[word - FIRST_TAG for word in words] for words in found]
        for found in best_captions(replace(decoder, advance=advance), count, max_tags, count)
    ]


def path_scores(
    decoder: Decoder, paths: Sequence[Sequence[int]], first: int, last: int
) -> list[float]:
    """The log-probability of one path for each video, of words or tags, between two markers."""
    tokens = padded([[first, *path, last] for path in paths], last).to(decoder.start.device)
    pairs = pairwise(tokens.split(1, 1))
    steps = torch.cat([decoder.step(this)[:, 0].gather(1, then) for this, then in pairs], 1)
    return [sum(row[: len(path) + 1]) for row, path in zip(steps.tolist(), paths, strict=True)]


class NoWordForTag(PosvcError):
    pass


def no_word_for(tag: int) -> NoWordForTag:
    return NoWordForTag(
        f"This model knows no word with the tag {COARSE_TAGS[tag]}, which a strict search needs. "
        "Ask for other tags."
    )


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
                raise no_word_for(tag)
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
