"""Training curves, for the report and for TensorBoard."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

# torch.utils.tensorboard would import TensorFlow wherever that is installed.
from tensorboard.summary import Writer


class Point(NamedTuple):
    """One validation."""

    step: int
    epoch: float
    loss: float | None  # the mean since the point before; None before the first step
    score: float
    learning_rate: float


@dataclass
class Progress:
    """How far a stage has come. With the seed, `epoch` and `batch` fix the sampler's state."""

    step: int = 0
    epoch: int = 0
    batch: int = 0
    seconds: float = 0.0
    averaged: int = 0  # steps whose weights are in the mean
    losses: list[float] = field(default_factory=list)  # since the last point
    points: list[Point] = field(default_factory=list)

    @property
    def best(self) -> Point:
        """The point of the weights that are kept. A mean is not chosen by its score."""
        if self.averaged:
            return self.points[-1]
        return max(self.points, key=lambda point: point.score)

    @property
    def validations_since_best(self) -> int:
        return len(self.points) - 1 - self.points.index(self.best) if self.points else 0

    @property
    def epochs_since_best(self) -> float:
        """Up to the last validation."""
        return self.points[-1].epoch - self.best.epoch if self.points else 0.0


class Curves:
    """TensorBoard's events, begun afresh from `points` so that no step shows twice."""

    def __init__(self, folder: Path, metric: str, points: Sequence[Point]) -> None:
        for stale in folder.glob("events.out.tfevents.*"):
            stale.unlink()
        self._writer = Writer(str(folder))
        self._metric = metric
        for point in points:
            self.add(point)

    def add(self, point: Point) -> None:
        values = {
            "train/loss": point.loss,
            "train/learning rate": point.learning_rate,
            f"validation/{self._metric}": point.score,
        }
        for name, value in values.items():
            if value is not None:
                self._writer.add_scalar(name, value, point.step)
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()
