"""A split's scores, kept as per-clip statistics so that any sample of clips can be rescored.

Corpus BLEU and METEOR are not means over clips: they are functions of summed counts.
"""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from posvc.errors import PosvcError
from posvc.files import read_versioned, write_versioned
from posvc.metrics.cider import Floats
from posvc.settings.tables import METRICS, UNSUPPORTED, WORDS_USED

_KIND, _VERSION = "scores", 2
_STATISTICS = ("bleu", "meteor", "rouge", "cider")

# METEOR 1.5's parameters for English (Denkowski and Lavie, 2014).
_ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75
_MATCHER_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])  # exact, stem, synonym, paraphrase
# The columns that its jar prints. Each pair is candidate, reference.
_WORDS, _FUNCTION_WORDS, _MATCHES = slice(0, 2), slice(2, 4), slice(4, 20)
_CHUNKS, _MATCHED_WORDS = 20, slice(21, 23)


class OutdatedScores(PosvcError):
    """Scores are cheap to make again, so an earlier format is not read."""


@dataclass(frozen=True, eq=False)
class Scores:
    """Each array has a row for each of `clips`. Multiply a value by `scale_of` to show it."""

    clips: tuple[str, ...]
    bleu: Floats  # candidate and reference length; 1- to 4-grams written; those that matched
    meteor: Floats
    rouge: Floats
    cider: Floats
    further: dict[str, Floats] = field(default_factory=dict)  # every other metric, by name
    nouns: Floats | None = None  # in each caption: its weight in the share of unsupported ones
    unscored: int = 0  # clips of the split that have no score, for want of a video or a caption

    @property
    def out_of(self) -> int:
        return len(self.clips) + self.unscored

    @cached_property
    def corpus(self) -> dict[str, float]:
        whole = self.resampled(np.ones((1, len(self.clips))))
        return {metric: float(values[0]) for metric, values in whole.items()}

    @cached_property
    def per_clip(self) -> dict[str, Floats]:
        return _metrics(self.bleu, _summable(self.meteor), self.rouge, self.cider) | self.further

    def resampled(self, weights: ArrayLike) -> dict[str, Floats]:
        """Each corpus metric (samples,), given how often each sample draws each clip.

        CIDEr keeps the document frequencies of the whole split.
        """
        draws = np.asarray(weights, dtype=np.float64)  # (samples, clips)
        size = draws.sum(axis=1)
        counts = draws @ self.bleu, draws @ _summable(self.meteor)
        further = {name: self._pooled(name, draws) for name in self.further}
        return _metrics(*counts, draws @ self.rouge / size, draws @ self.cider / size) | further

    def _pooled(self, metric: str, draws: Floats) -> Floats:
        if metric == UNSUPPORTED and self.nouns is not None:
            draws = draws * self.nouns
        total = draws @ self.further[metric]
        return total if metric == WORDS_USED else total / np.maximum(draws.sum(axis=1), 1)


def write_scores(path: Path, scores: Scores) -> None:
    content = {
        "clips": scores.clips,
        "out_of": scores.out_of,
        "further": list(scores.further),  # in order, which the sorted keys below lose
        "corpus": scores.corpus,
        "per_clip": {metric: values.tolist() for metric, values in scores.per_clip.items()},
        "statistics": {name: getattr(scores, name).tolist() for name in _STATISTICS},
        "nouns": None if scores.nouns is None else scores.nouns.tolist(),
    }
    write_versioned(path, _KIND, _VERSION, content)


def read_scores(path: Path) -> Scores:
    stored = read_versioned(path, _KIND, _VERSION)
    if stored["version"] < _VERSION:
        raise OutdatedScores(f"{path} is from an earlier posvc. Run the workflow to score again.")
    arrays = {name: np.array(stored["statistics"][name], np.float64) for name in _STATISTICS}
    return Scores(
        tuple(stored["clips"]),
        **arrays,
        further={name: np.array(stored["per_clip"][name]) for name in stored["further"]},
        nouns=None if stored["nouns"] is None else np.array(stored["nouns"]),
        unscored=stored["out_of"] - len(stored["clips"]),
    )


def _metrics(bleu: Floats, meteor: Floats, rouge: Floats, cider: Floats) -> dict[str, Floats]:
    return dict(zip(METRICS, (*_bleu(bleu).T, _meteor(meteor), rouge, cider), strict=True))


def _bleu(counts: Floats) -> Floats:
    """(rows, 4), with pycocoevalcap's guards against zero."""
    precision = (counts[:, 6:] + 1e-15) / (counts[:, 2:6] + 1e-9)
    brevity = np.exp(np.minimum(0, 1 - (counts[:, 1:2] + 1e-9) / (counts[:, :1] + 1e-15)))
    return brevity * precision.cumprod(axis=1) ** (1 / np.arange(1, 5))


def _summable(counts: Floats) -> Floats:
    """A sentence that matches whole and in order counts as having no chunks."""
    whole = (counts[:, _WORDS] == counts[:, _MATCHED_WORDS]).all(axis=1)
    summable = counts.copy()
    summable[whole & (counts[:, _CHUNKS] == 1), _CHUNKS] = 0
    return summable


def _meteor(counts: Floats) -> Floats:
    matches = counts[:, _MATCHES].reshape(-1, 4, 2, 2)  # matcher, content or function word, side
    matched = np.einsum("nmws,m,w->sn", matches, _MATCHER_WEIGHTS, [_DELTA, 1 - _DELTA])
    function_words = counts[:, _FUNCTION_WORDS]
    lengths = _DELTA * (counts[:, _WORDS] - function_words) + (1 - _DELTA) * function_words
    with np.errstate(divide="ignore", invalid="ignore"):  # with no match, the score is 0
        precision, recall = matched / lengths.T
        mean = precision * recall / (_ALPHA * precision + (1 - _ALPHA) * recall)
        fragmentation = counts[:, _CHUNKS] / counts[:, _MATCHED_WORDS].mean(axis=1)
    return np.nan_to_num(mean * (1 - _GAMMA * fragmentation**_BETA))
