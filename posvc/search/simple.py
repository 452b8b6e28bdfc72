"""One word at a time, with no second thoughts: greedy search and sampling."""

import torch
from torch import Tensor

from posvc.errors import PosvcError
from posvc.models.interface import Decoder, Tensors, looped
from posvc.text.vocabulary import BOS, EOS, PAD, UNK

NOT_FINITE = (
    "The model gives no caption a finite probability. Look for NaN in its weights and in the "
    "features, or train it again."
)


def greedy(decoder: Decoder, max_words: int) -> list[list[int]]:
    """The word ids of one caption per video, without EOS."""
    return _ids(*looped(decoder, _write, max_words=max_words, temperature=None))


def sample(
    decoder: Decoder, max_words: int, count: int = 1, temperature: float = 1.0
) -> list[list[int]]:
    """`count` captions of the first video, then of the second, and so on."""
    start = decoder.start
    decoder.select(torch.arange(len(start), device=start.device).repeat_interleave(count))
    return _ids(*looped(decoder, _write, max_words=max_words, temperature=temperature))


@torch.no_grad()
def sample_at(decoder: Decoder, quantiles: Tensor, temperature: float = 1.0) -> list[list[int]]:
    """Samples of one video. Word t of sample n is the one at `quantiles[n, t]`, in (0, 1].

    Samples that begin alike share a hypothesis, so a peaked model costs few rows.
    """
    previous = decoder.start  # (1, K)
    count, max_words = quantiles.shape
    quantiles = quantiles.to(previous.device)
    words = previous.new_full((count, max_words + 1), EOS)
    rows = torch.arange(count, device=previous.device)  # the samples still being written
    hypotheses = torch.zeros_like(rows)  # of each of those
    for position in range(max_words):
        log_probs = ban_markers(decoder.step(previous), position)[0]  # (K, W)
        cumulative = (log_probs / temperature).softmax(-1).cumsum(-1)
        if cumulative[:, -1].isnan().any():
            raise PosvcError(NOT_FINITE)
        drawn = _at(cumulative[hypotheses], quantiles[rows, position, None])
        words[rows, position] = drawn
        going = drawn != EOS
        if not going.any():
            break
        rows, size = rows[going], log_probs.shape[1]
        distinct, hypotheses = (hypotheses * size + drawn)[going].unique(return_inverse=True)
        decoder.branch(distinct[None] // size)
        previous = distinct[None] % size
    return _ids(words)


def _ids(words: Tensor) -> list[list[int]]:
    return [row[: row.index(EOS)] for row in words.tolist()]


def _draw(log_probs: Tensor) -> Tensor:
    """By the inverse distribution: one random number a row, where `multinomial` takes W."""
    cumulative = log_probs.softmax(-1).cumsum(-1)
    return _at(cumulative, 1 - torch.rand_like(cumulative[..., :1]))


def _at(cumulative: Tensor, quantiles: Tensor) -> Tensor:
    return torch.searchsorted(cumulative, quantiles * cumulative[..., -1:])[..., 0]


@torch.no_grad()
def _write(decoder: Decoder, fixed: bool, max_words: int, temperature: float | None) -> Tensors:
    """Words (V, max_words + 1), each row with an EOS. With no temperature, the likeliest."""
    previous = decoder.start
    words = previous.new_full((len(previous), max_words + 1), EOS)
    rows = torch.arange(len(previous), device=previous.device)  # those still being written
    for position in range(max_words):
        log_probs = ban_markers(decoder.step(previous), position)  # (rows, 1, W)
        previous = log_probs.argmax(-1) if temperature is None else _draw(log_probs / temperature)
        words[rows, position] = previous[:, 0]
        if fixed:
            continue
        going = (previous[:, 0] != EOS).nonzero()[:, 0]
        if not len(going):
            break
        if len(going) < len(rows):
            decoder.select(going)
            rows, previous = rows[going], previous[going]
    return (words,)


def ban_markers(log_probs: Tensor, position: int) -> Tensor:
    """Rule out, in place, markers and an empty caption. The rest keeps its probability."""
    for marker in (PAD, BOS, UNK) if position else (PAD, BOS, UNK, EOS):
        log_probs[..., marker].fill_(-torch.inf)
    return log_probs
