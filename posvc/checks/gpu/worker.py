"""Trials run in another process, since a fault on a GPU can end a process, hang it, or spoil it."""

import gc
import os
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import active_children, get_context
from time import monotonic

from posvc.checks.gpu.trials import Outcome, Unavailable
from posvc.errors import Fallback, advice

ALL_SECONDS = 460
TRIAL_SECONDS = 150


class Worker:
    """One process serves all trials, and is replaced after each that fails."""

    def __init__(self) -> None:
        self._deadline = monotonic() + ALL_SECONDS
        self._process: tuple[ProcessPoolExecutor, int] | None = None

    def run(self, trial: Callable[[], Outcome]) -> Outcome:
        seconds = min(TRIAL_SECONDS, self._deadline - monotonic())
        if seconds <= 0:
            return Outcome("FAIL", f"not tried, since the others took all of {ALL_SECONDS} s.")
        try:
            if self._process is None:
                pool = ProcessPoolExecutor(1, get_context("spawn"))
                self._process = pool, pool.submit(os.getpid).result()
            outcome = self._process[0].submit(attempt, trial).result(seconds)
        except TimeoutError:
            outcome = Outcome("FAIL", f"it did not end within {seconds:.0f} s.")
        except BrokenProcessPool:
            outcome = Outcome("FAIL", "its process crashed, or was killed for lack of memory.")
        if outcome.verdict == "FAIL":
            self.close()
        return outcome

    def close(self) -> None:
        if self._process:
            (pool, pid), self._process = self._process, None
            for child in active_children():
                if child.pid == pid:
                    child.kill()
            pool.shutdown(wait=False)


def attempt(trial: Callable[[], Outcome]) -> Outcome:
    """A trial also fails if it came right only by leaving out a fast way."""
    gc.collect()  # An earlier model's CUDA graphs must not be freed while the next are recorded.
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always", Fallback)
        try:
            outcome = trial()
        except Unavailable as lack:
            outcome = Outcome("skip", str(lack))
        except Exception as error:  # A compiler or a driver may raise anything.
            outcome = Outcome("FAIL", advice(error) or f"{type(error).__name__}: {error}")
    fallbacks = dict.fromkeys(str(each.message) for each in said if each.category is Fallback)
    return Outcome("FAIL", "\n".join([outcome.text, *fallbacks])) if fallbacks else outcome
