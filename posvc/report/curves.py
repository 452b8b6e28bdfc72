"""Training curves, laid out for inline SVG: sharp at any size, and no plotting library to load."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from posvc.models.folder.history import read_history
from posvc.report.inputs import Run

STAGE_NAMES = {"pos": "POS stage", "xe": "Cross-entropy", "scst": "Self-critical"}
WIDTH, HEIGHT = 200, 100  # of the plotting area, in SVG units

Position = tuple[float, float]
History = Mapping[str, Any]  # of one stage


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    @classmethod
    def around(cls, values: Sequence[float]) -> "Axis":
        low, high = min(values), max(values)
        margin = 0 if high > low else abs(low) / 10 or 1
        return cls(low - margin, high + margin)

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Two to five round values, each with its share of the way along the axis."""
        span = self.high - self.low
        unit = 10 ** math.floor(math.log10(span / 4))
        step = next(unit * factor for factor in (1, 2, 5, 10) if span / (unit * factor) <= 5)
        multiples = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(self.share(step * multiple), f"{step * multiple:.6g}") for multiple in multiples]


@dataclass(frozen=True)
class Curve:
    """One model's, in SVG units."""

    experiment: str
    points: list[Position]
    kept: list[Position]  # where its weights were taken


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    curves: list[Curve]

    @property
    def experiments(self) -> list[str]:
        return list(dict.fromkeys(curve.experiment for curve in self.curves))


def charts(experiments: Mapping[str, Sequence[Run]]) -> list[Chart]:
    """Loss and validation score for each stage. A shared stage goes by the first to have it."""
    stages: dict[tuple[str, str], list[tuple[str, History]]] = {}
    for name, runs in experiments.items():
        for folder in dict.fromkeys(folder for run in runs for folder in run.trained):
            for history in read_history(folder):
                drawn = stages.setdefault((history["stage"], history["metric"]), [])
                if all(history != other or name == owner for owner, other in drawn):
                    drawn.append((name, history))
    found = []
    order = {stage: place for place, stage in enumerate(STAGE_NAMES)}
    for stage, metric in sorted(stages, key=lambda key: order.get(key[0], len(order))):
        for field, title in {"loss": "training loss", "score": f"validation {metric}"}.items():
            heading = f"{STAGE_NAMES.get(stage, stage)}: {title}"
            found.append(_chart(heading, stages[stage, metric], field))
    return [chart for chart in found if chart]


def _chart(title: str, histories: Sequence[tuple[str, History]], field: str) -> Chart | None:
    series = [
        [p for p in history["points"] if p[field] is not None and math.isfinite(p[field])]
        for _, history in histories
    ]
    points = [point for line in series for point in line]
    if not points:
        return None
    x = Axis(0, max(point["epoch"] for point in points) or 1)
    y = Axis.around([point[field] for point in points])

    def place(point: Mapping[str, float]) -> Position:
        across, up = x.share(point["epoch"]), y.share(point[field])
        return round(WIDTH * across, 1), round(HEIGHT * (1 - up), 1)

    curves = []
    for (name, history), line in zip(histories, series, strict=True):
        kept = [place(point) for point in line if point["step"] == history["best_step"]]
        curves.append(Curve(name, list(map(place, line)), kept))
    return Chart(title, x, y, [curve for curve in curves if curve.points])
