"""Which experiment is best. Only validation decides, so that test scores stay unbiased."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import variance

import numpy as np

from posvc.metrics.scores import Scores, read_scores
from posvc.report.inputs import Run
from posvc.report.tables.bootstrap import FEWEST_CLIPS, estimate, shared_clips, widened


@dataclass(frozen=True)
class Ranking:
    cider: dict[str, float]  # x 100, by experiment: the mean over its seeds
    clips: int  # that all of them scored
    # The highest, then those that validation cannot tell from it. None if it cannot choose at all.
    leaders: tuple[str, ...] = ()

    @property
    def best(self) -> list[str]:
        """The one that gets the star, if any does."""
        return list(self.leaders) if len(self.leaders) == 1 else []

    @property
    def reason(self) -> str:
        """Why there is a star, or why there is none."""
        on = f"CIDEr on {self.clips:,} validation clips"
        if self.best:
            return f"★ {self.best[0]} is clearly ahead of all others by {on}."
        if self.leaders:
            why = f"{on} cannot tell {self.leaders[0]} from {', '.join(self.leaders[1:])}"
        elif len(self.cider) > 1:
            why = f"that takes {FEWEST_CLIPS} validation clips, and there are {self.clips}"
        else:
            why = "only validation may choose, and fewer than two share validation clips"
        return f"None is marked as the best: {why}."

    def order(self, names: Iterable[str]) -> list[str]:
        """The highest first. Those without a validation score follow in the order given."""
        return sorted(names, key=lambda name: -self.cider.get(name, -1))


def rank(runs: Sequence[Run]) -> Ranking:
    """Runs on any split but validation are passed over."""
    seeds: dict[str, list[Scores]] = {}
    for run in runs:
        if run.split == "val":
            seeds.setdefault(run.experiment, []).append(read_scores(run.file("scores")))
    clips = shared_clips([scores for each in seeds.values() for scores in each]) if seeds else []
    if not clips:
        return Ranking({}, 0)
    by_seed = {
        name: [100 * float(scores.cider[np.isin(scores.clips, clips)].mean()) for scores in each]
        for name, each in seeds.items()
    }
    cider = {name: float(np.mean(values)) for name, values in by_seed.items()}
    if len(cider) < 2 or len(clips) < FEWEST_CLIPS:
        return Ranking(cider, len(clips))

    first, *others = sorted(cider, key=lambda name: -cider[name])
    drawn = {name: estimate(each, clips)["CIDEr"] for name, each in seeds.items()}
    luck = {name: variance(v) / len(v) if v[1:] else 0.0 for name, v in by_seed.items()}

    def is_behind(name: str) -> bool:
        lead = drawn[first] - drawn[name]
        return widened(lead.value, *lead.interval, sqrt(luck[first] + luck[name]))[0] > 0

    return Ranking(cider, len(clips), (first, *(name for name in others if not is_behind(name))))
