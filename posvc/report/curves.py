"""Training curves, laid out for inline SVG: sharp at any size, and no plotting library to load."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from posvc.report.inputs import Run
from posvc.report.stored import read_stages

STAGE_NAMES = {"pos": "POS stage", "xe": "Cross-entropy", "scst": "Self-critical"}
WIDTH, HEIGHT = 200, 100  # of the plotting area, in SVG units

Position = tuple[float, float]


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
class Chart:
    title: str
    x: Axis
    y: Axis
    lines: list[list[Position]]  # one a model, in SVG units
    kept: list[Position]  # where each model's weights were taken


def experiment_charts(runs: Sequence[Run]) -> list[Chart]:
    """Loss and validation score for each stage, over all the models of one experiment."""
    stages: dict[str, list[Mapping[str, Any]]] = {}
    for folder in dict.fromkeys(folder for run in runs for folder in run.models):
        for stage in read_stages(folder):
            stages.setdefault(stage["stage"], []).append(stage)
    charts = []
    for name, histories in stages.items():
        titles = {"loss": "training loss", "score": f"validation {histories[0]['metric']}"}
        for field, title in titles.items():
            charts.append(_chart(f"{STAGE_NAMES.get(name, name)}: {title}", histories, field))
    return [chart for chart in charts if chart]


def _chart(title: str, histories: Sequence[Mapping[str, Any]], field: str) -> Chart | None:
    series = [
        [p for p in history["points"] if p[field] is not None and math.isfinite(p[field])]
        for history in histories
    ]
    points = [point for line in series for point in line]
    if not points:
        return None
    x = Axis(0, max(point["epoch"] for point in points) or 1)
    y = Axis.around([point[field] for point in points])

    def place(point: Mapping[str, float]) -> Position:
        across, up = x.share(point["epoch"]), y.share(point[field])
        return round(WIDTH * across, 1), round(HEIGHT * (1 - up), 1)

    kept = [
        place(point)
        for history, line in zip(histories, series, strict=True)
        for point in line
        if point["step"] == history["best_step"]
    ]
    return Chart(title, x, y, [list(map(place, line)) for line in series], kept)
