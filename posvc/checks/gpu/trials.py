"""What the trials of a card share: their sizes, their outcome, and how they time and compare."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, Literal, NamedTuple, Self

from posvc.extraction.disk import Footage
from posvc.settings.load import Study, load_config, load_studies

SOURCE_SIZE = (478, 360)  # which is 340x256 at the papers' short side


@dataclass(frozen=True)
class Setup:
    """By default, the papers' sizes on the first visible card."""

    device: str = "cuda"
    config: Mapping[str, Any] = field(default_factory=dict)
    timing: float = 2.0  # seconds for which work is repeated
    clip_seconds: float = 10
    clips: int = 32
    words: int = 20_000  # in the vocabulary

    @property
    def clip(self) -> Footage:
        return Footage(1, self.clip_seconds, (SOURCE_SIZE,))

    def study(self, dataset: str = "msrvtt", **selection: str) -> Study:
        """With no selection, the papers' tables. Those of MSR-VTT read all six features."""
        (study,) = load_studies(load_config({**self.config, "dataset": dataset, **selection}))
        return study

    def seconds_of(self, work: Callable[[], object]) -> float:
        """The mean, after one run to warm up. `work` must wait for the device."""
        work()
        start, runs = perf_counter(), 0
        while not runs or perf_counter() - start < self.timing:
            work()
            runs += 1
        return (perf_counter() - start) / runs


class Unavailable(Exception):
    """A trial cannot be made here, through no fault of the card."""


class Outcome(NamedTuple):
    verdict: Literal["pass", "FAIL", "skip"]
    text: str
    seconds: float | None = None  # for a pair of frames, a clip or a step

    @classmethod
    def judged(cls, error: float, limit: float, unit: str, speed: str, seconds: float) -> Self:
        """An error of NaN fails."""
        text = f"{speed}; {error:.2g}{unit} from the CPU (limit {limit:g}{unit})"
        return cls("pass" if error <= limit else "FAIL", text, seconds)
