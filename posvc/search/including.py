"""Grid beam search (Hokamp and Liu, 2017): the likeliest captions that hold given words.

Hypotheses compete only with those that still lack as many ids, so that an unlikely word stays in.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from posvc.errors import PosvcError
from posvc.models.batch import padded
from posvc.models.interface import Decoder
from posvc.search.beam import Found
from posvc.search.simple import ban_markers
from posvc.text.vocabulary import EOS, UNK, Vocabulary


class Lack(NamedTuple):
    """What a caption in the making still needs."""

    size: int  # in ids
    next_ids: set[int]  # each would begin a missing phrase, or go on with one


class _Phrase(NamedTuple):
    words: list[str]
    opening: list[int]  # its ids at the start of a caption
    later: list[int]  # and after another word, where a sub-word tokenizer may spell it otherwise

    def is_in(self, words: list[str]) -> bool:
        size = len(self.words)
        return any(words[start : start + size] == self.words for start in range(len(words)))

    def ways_on(self, ids: list[int]) -> Iterator[list[int]]:
        """The ids that would complete it after `ids`."""
        if len(ids) < len(self.opening) and ids == self.opening[: len(ids)]:
            yield self.opening[len(ids) :]
        for written in range(min(len(self.later), len(ids))):
            if ids[len(ids) - written :] == self.later[:written]:
                yield self.later[written:]


class Required:
    """Words or phrases. They are sought in a caption's text, so "dog" + "s" is not "dog"."""

    def __init__(self, vocabulary: Vocabulary, phrases: Sequence[Sequence[str]]) -> None:
        self._decode = vocabulary.decode
        self._phrases = []
        for words in phrases:
            if unknown := [word for word in words if UNK in vocabulary.encode([word])]:
                raise PosvcError(
                    f"This model cannot write '{unknown[0]}', which is not in its vocabulary. "
                    "Include a word of its training captions instead."
                )
            opening = vocabulary.encode(words)
            later = vocabulary.encode([*words, *words])[len(opening) :]
            self._phrases.append(_Phrase(vocabulary.decode(opening), opening, later))

    def lack(self, ids: list[int]) -> Lack:
        words = self._decode(ids)
        missing = [phrase for phrase in self._phrases if not phrase.is_in(words)]
        ways = [(phrase, rest) for phrase in missing for rest in phrase.ways_on(ids)]
        begun = max((len(phrase.later) - len(rest) for phrase, rest in ways), default=0)
        size = sum(len(phrase.later) for phrase in missing) - begun
        return Lack(size, {rest[0] for _, rest in ways})


class _Hypothesis(NamedTuple):
    score: float
    ids: list[int]
    lack: Lack
    parent: int


@torch.no_grad()
def captions_including(
    decoder: Decoder, required: Required, width: int, max_words: int, count: int
) -> list[list[Found]]:
    """Up to `count` captions for each video, the likeliest first. There may be none."""
    previous = decoder.start
    grids = [_Grid(required, width, count) for _ in previous]
    for position in range(max_words + 1):
        log_probs = ban_markers(decoder.step(previous), position).cpu()  # (V, K, W)
        for grid, rows in zip(grids, log_probs, strict=True):
            grid.advance(rows, room=max_words - position - 1)
        if not any(grid.alive for grid in grids):
            break
        # Rows past a video's own hypotheses only fill the tensors up.
        parents = padded([[each.parent for each in grid.alive] for grid in grids], 0)
        newest = padded([[each.ids[-1] for each in grid.alive] for grid in grids], UNK)
        decoder.branch(parents.to(previous.device))
        previous = newest.to(previous.device)
    return [grid.finished for grid in grids]


class _Grid:
    """The search for one video: a beam of `width` for each size of lack."""

    def __init__(self, required: Required, width: int, count: int) -> None:
        self._required, self._width, self._count = required, width, count
        self.alive = [_Hypothesis(0.0, [], required.lack([]), 0)]
        self.finished: list[Found] = []

    def advance(self, log_probs: Tensor, room: int) -> None:
        """`log_probs` (K, W) has a row for each hypothesis. `room` ids may follow the next one."""
        scores = torch.tensor([each.score for each in self.alive])
        totals = scores[:, None] + log_probs[: len(scores)]
        to_beat = self._finish(totals[:, EOS].tolist())
        totals[:, EOS] = -torch.inf
        beams = defaultdict(list)
        for row, new in sorted(self._candidates(totals)):
            score, ids = float(totals[row, new]), [*self.alive[row].ids, new]
            if score > to_beat and (lack := self._required.lack(ids)).size <= room:
                beams[lack.size].append(_Hypothesis(score, ids, lack, row))
        ranked = (sorted(beam, key=lambda each: -each.score) for beam in beams.values())
        self.alive = [each for beam in ranked for each in beam[: self._width]]

    def _finish(self, scores: Sequence[float]) -> float:
        """End each hypothesis that lacks nothing, and give the score that another must beat."""
        for each, score in zip(self.alive, scores, strict=True):
            if not each.lack.size and score > -torch.inf:
                self.finished.append(Found(each.ids, score))
        self.finished = sorted(self.finished, key=lambda each: -each.score)[: self._count]
        return self.finished[-1].score if len(self.finished) == self._count else -torch.inf

    def _candidates(self, totals: Tensor) -> set[tuple[int, int]]:
        """As (row, id): each beam's likeliest extensions, and all that lessen a lack."""
        found = {(row, new) for row, each in enumerate(self.alive) for new in each.lack.next_ids}
        for size in {each.lack.size for each in self.alive}:
            rows = [row for row, each in enumerate(self.alive) if each.lack.size == size]
            flat = totals[rows].flatten()
            for place in flat.topk(min(self._width, len(flat))).indices.tolist():
                row, new = divmod(place, totals.shape[1])
                found.add((rows[row], new))
        return found
