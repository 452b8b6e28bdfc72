"""Intervals and paired tests, by drawing clips with replacement (Koehn, 2004).

BLEU and METEOR are not means over clips, so each draw recomputes the corpus score. The score of
several seeds is their mean, and all seeds see the same draw.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot
from statistics import NormalDist

import numpy as np

from posvc.metrics.scores import Scores
from posvc.settings.tables import scale_of

DRAWS = 2000
# With fewer, the draws miss most of what other clips could give: two clips that both favour one
# model would make p as small as it can be.
FEWEST_CLIPS = 20
DRAWS_AT_ONCE = 200  # bounds memory on large splits


@dataclass(frozen=True)
class Estimate:
    """A score as it is shown, and what it came to in each draw."""

    value: float
    draws: np.ndarray

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.draws - other.draws)

    @property
    def interval(self) -> tuple[float, float]:
        low, high = np.percentile(self.draws, [2.5, 97.5])
        return float(low), float(high)

    @property
    def p_value(self) -> float:
        """Two-sided, for a difference of zero: below 0.05 when the interval leaves zero out."""
        tail = min(np.count_nonzero(self.draws <= 0), np.count_nonzero(self.draws >= 0))
        return min(1.0, 2 * (int(tail) + 1) / (len(self.draws) + 1))


def widened(value: float, low: float, high: float, seed_error: float) -> tuple[float, float]:
    """A 95% interval over clips, with the standard error over seeds added in quadrature."""
    margin = NormalDist().inv_cdf(0.975) * seed_error
    return value - hypot(value - low, margin), value + hypot(high - value, margin)


def shared_clips(seeds: Sequence[Scores]) -> list[str]:
    return sorted(set(seeds[0].clips).intersection(*(scores.clips for scores in seeds)))


def estimate(seeds: Sequence[Scores], clips: Sequence[str]) -> dict[str, Estimate]:
    """Calls with the same `clips` make the same draws, so their differences are paired."""
    random = np.random.default_rng(0)
    chances = np.full(len(clips), 1 / len(clips))
    whole = _mean_scores(seeds, clips, np.ones((1, len(clips))))
    batches = [
        _mean_scores(seeds, clips, random.multinomial(len(clips), chances, DRAWS_AT_ONCE))
        for _ in range(DRAWS // DRAWS_AT_ONCE)
    ]
    return {
        metric: Estimate(float(whole[metric][0]), np.concatenate([b[metric] for b in batches]))
        for metric in whole
    }


def _mean_scores(
    seeds: Sequence[Scores], clips: Sequence[str], counts: np.ndarray
) -> dict[str, np.ndarray]:
    results = []
    for scores in seeds:
        position = {clip: index for index, clip in enumerate(scores.clips)}
        weights = np.zeros((len(counts), len(position)))
        weights[:, [position[clip] for clip in clips]] = counts
        results.append(scores.resampled(weights))
    shared = [metric for metric in results[0] if all(metric in result for result in results)]
    return {name: scale_of(name) * np.mean([r[name] for r in results], axis=0) for name in shared}
