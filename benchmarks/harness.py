"""Time two implementations in turns, so that a drifting machine slows both alike."""

import os
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import psutil


@dataclass
class Side:
    pid: int | None = None  # where it runs, if not in this process
    seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0

    @contextmanager
    def measured(self) -> Iterator[None]:
        """Record the block's time, and the most memory that the process held during it."""
        process, finished = psutil.Process(self.pid), threading.Event()

        def watch() -> None:
            while True:
                self.peak_bytes = max(self.peak_bytes, process.memory_info().rss)
                if finished.wait(0.02):
                    return

        watcher = threading.Thread(target=watch)
        watcher.start()
        start = time.perf_counter()
        try:
            yield
            self.seconds.append(time.perf_counter() - start)
        finally:
            finished.set()
            watcher.join()


@dataclass
class Comparison:
    name: str
    baseline: Side = field(default_factory=Side)
    ours: Side = field(default_factory=Side)

    def add_round(self, baseline: Callable[[], object], ours: Callable[[], object]) -> None:
        turns = [(self.baseline, baseline), (self.ours, ours)]
        if len(self.ours.seconds) % 2:
            turns.reverse()
        for side, run in turns:
            with side.measured():
                run()

    @property
    def ratios(self) -> list[float]:
        return [a / b for a, b in zip(self.baseline.seconds, self.ours.seconds, strict=True)]

    def __str__(self) -> str:
        ratios, median = self.ratios, statistics.median
        return (
            f"{self.name}: {median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f}, "
            f"{len(ratios)} rounds); baseline {median(self.baseline.seconds):.3g} s and "
            f"{self.baseline.peak_bytes / 2**20:.0f} MiB, ours {median(self.ours.seconds):.3g} s "
            f"and {self.ours.peak_bytes / 2**20:.0f} MiB"
        )


def compare(
    name: str, baseline: Callable[[], object], ours: Callable[[], object], rounds: int = 5
) -> Comparison:
    """Run both sides once to warm up, then `rounds` times each."""
    baseline()
    ours()
    comparison = Comparison(name)
    for _ in range(rounds):
        comparison.add_round(baseline, ours)
    return comparison


def data_folder() -> Path:
    if not os.environ.get("POSVC_DATA"):
        raise SystemExit("Set POSVC_DATA to the folder that holds msvd/ and msrvtt-900/.")
    return Path(os.environ["POSVC_DATA"])
