"""Beam search over many videos at once, with no length penalty."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from posvc.errors import PosvcError
from posvc.models.interface import Decoder, Tensors, looped
from posvc.search.simple import NOT_FINITE, ban_markers
from posvc.text.vocabulary import EOS


class Found(NamedTuple):
    ids: list[int]  # without EOS
    score: float  # the sum of the log-probabilities of the ids and of EOS


def beam_search(decoder: Decoder, width: int, max_words: int) -> list[list[int]]:
    """The word ids of the likeliest caption found for each video, without EOS."""
    found = best_captions(decoder, width, max_words, 1)
    if not all(found):
        raise PosvcError(NOT_FINITE)
    return [captions[0] for captions in found]


def best_captions(
    decoder: Decoder, width: int, max_words: int, count: int
) -> list[list[list[int]]]:
    """The ids of `scored_captions`."""
    found = scored_captions(decoder, width, max_words, count)
    return [[caption.ids for caption in captions] for captions in found]


def scored_captions(decoder: Decoder, width: int, max_words: int, count: int) -> list[list[Found]]:
    """Up to `count` captions for each video, the likeliest first."""
    found = looped(decoder, _search, width=width, max_words=max_words, count=count)
    return _Finished(*found).captions()


@torch.no_grad()
def _search(decoder: Decoder, fixed: bool, width: int, max_words: int, count: int) -> Tensors:
    """The scores and words of `_Finished`.

    Each step keeps the `width` best extensions, and sets aside those that end. Scores only fall,
    so a video leaves the batch once none of its unfinished captions can beat those that it has.
    """
    previous = decoder.start
    videos = torch.arange(len(previous), device=previous.device)  # those still searched
    scores = torch.zeros(previous.shape, device=previous.device)  # (V, K)
    words = previous.new_full((len(videos), 1, max_words + 1), EOS)  # (V, K, max_words + 1)
    finished = _Finished(scores.repeat(1, count) - torch.inf, words.repeat(1, count, 1))
    for position in range(max_words + 1):
        log_probs = ban_markers(decoder.step(previous), position)  # (V, K, W)
        if position == max_words:
            finished.add(videos, scores + log_probs[..., EOS], words)
            break
        scores, parents, previous = _extend(scores, log_probs, width)
        words = words.take_along_dim(parents[..., None], dim=1)
        words[..., position] = previous
        ended = previous == EOS
        to_beat = finished.add(videos, scores.masked_fill(~ended, -torch.inf), words)
        scores = scores.masked_fill(ended, -torch.inf)
        decoder.branch(parents)
        if fixed:
            continue
        going = (scores.amax(1) > to_beat).nonzero()[:, 0]
        if not len(going):
            break
        if len(going) < len(videos):
            decoder.select(going)
            videos, scores, words, previous = (x[going] for x in (videos, scores, words, previous))
    return finished.scores, finished.words


def _extend(scores: Tensor, log_probs: Tensor, width: int) -> tuple[Tensor, Tensor, Tensor]:
    """The scores, parents and new words (V, width) of the best longer captions, best first."""
    choices = min(width, log_probs.shape[-1])
    best, words = log_probs.topk(choices)  # (V, K, choices)
    totals = (scores[..., None] + best).flatten(1)
    totals, picked = totals.topk(min(width, totals.shape[1]))
    return totals, picked // choices, words.flatten(1).gather(1, picked)


@dataclass
class _Finished:
    """Each video's best ended captions so far."""

    scores: Tensor  # (all videos, count), best first
    words: Tensor  # (all videos, count, max_words + 1), filled up with EOS

    def add(self, videos: Tensor, scores: Tensor, words: Tensor) -> Tensor:
        """Keep the better captions of `videos`; give the score of the last one kept for each."""
        best, picked = torch.cat([self.scores[videos], scores], 1).topk(self.scores.shape[1])
        candidates = torch.cat([self.words[videos], words], 1)
        self.scores[videos] = best
        self.words[videos] = candidates.take_along_dim(picked[..., None], dim=1)
        return best[:, -1]

    def captions(self) -> list[list[Found]]:
        return [
            [
                Found(row[: row.index(EOS)], score)
                for row, score in zip(rows, scores, strict=True)
                if math.isfinite(score)
            ]
            for rows, scores in zip(self.words.tolist(), self.scores.tolist(), strict=True)
        ]
