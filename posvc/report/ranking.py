"""Which experiment is best. Only validation decides, so that test scores stay unbiased."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from posvc.metrics.scores import read_scores
from posvc.report.inputs import Run
from posvc.report.tables.bootstrap import shared_clips


@dataclass(frozen=True)
class Ranking:
    cider: dict[str, float]  # x 100, by experiment: the mean over its seeds
    clips: int  # that all of them scored

    @property
    def best(self) -> list[str]:
        """Several if they tie, and none if there was no choice."""
        if len(self.cider) < 2:
            return []
        return [name for name, score in self.cider.items() if score == max(self.cider.values())]

    def order(self, names: Iterable[str]) -> list[str]:
        """The best first. Those without a validation score follow in the order given."""
        return sorted(names, key=lambda name: -self.cider.get(name, -1))


def rank(runs: Sequence[Run]) -> Ranking:
    """Runs on any split but validation are passed over."""
    scored = [(r.experiment, read_scores(r.file("scores"))) for r in runs if r.split == "val"]
    clips = shared_clips([scores for _, scores in scored]) if scored else []
    seeds: dict[str, list[float]] = {}
    for name, scores in scored if clips else ():
        seeds.setdefault(name, []).append(scores.cider[np.isin(scores.clips, clips)].mean())
    return Ranking({name: 100 * float(np.mean(each)) for name, each in seeds.items()}, len(clips))
