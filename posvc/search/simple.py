"""One word at a time, with no second thoughts: greedy search and sampling."""

from collections.abc import Callable

import torch
from torch import Tensor

from posvc.models.interface import Decoder
from posvc.text.vocabulary import BOS, EOS, PAD, UNK


def greedy(decoder: Decoder, max_words: int) -> list[list[int]]:
    """The word ids of one caption per video, without EOS."""
    return _write(decoder, max_words, lambda log_probs: log_probs.argmax(-1))


def sample(
    decoder: Decoder, max_words: int, count: int = 1, temperature: float = 1.0
) -> list[list[int]]:
    """`count` captions of the first video, then of the second, and so on."""
    start = decoder.start
    decoder.select(torch.arange(len(start), device=start.device).repeat_interleave(count))
    return _write(decoder, max_words, lambda log_probs: _draw(log_probs / temperature))


def _draw(log_probs: Tensor) -> Tensor:
    """By the inverse distribution: one random number a row, where `multinomial` takes W."""
    cumulative = log_probs.softmax(-1).cumsum(-1)
    above_zero = 1 - torch.rand_like(cumulative[..., :1])
    return torch.searchsorted(cumulative, above_zero * cumulative[..., -1:])[..., 0]


@torch.no_grad()
def _write(decoder: Decoder, max_words: int, choose: Callable[[Tensor], Tensor]) -> list[list[int]]:
    previous = decoder.start
    words = previous.new_full((len(previous), max_words + 1), EOS)
    rows = torch.arange(len(previous), device=previous.device)  # those still being written
    for position in range(max_words):
        previous = choose(ban_markers(decoder.step(previous), position))  # (rows, 1)
        words[rows, position] = previous[:, 0]
        going = (previous[:, 0] != EOS).nonzero()[:, 0]
        if not len(going):
            break
        if len(going) < len(rows):
            decoder.select(going)
            rows, previous = rows[going], previous[going]
    return [row[: row.index(EOS)] for row in words.tolist()]


def ban_markers(log_probs: Tensor, position: int) -> Tensor:
    """Rule out, in place, markers and an empty caption. The rest keeps its probability."""
    for marker in (PAD, BOS, UNK) if position else (PAD, BOS, UNK, EOS):
        log_probs[..., marker] = -torch.inf
    return log_probs
