"""The least time in which this core can do the arithmetic of a TV-L1 iteration.

For each vector of pixels, posvc/flow/cpu/iterate.py needs two square roots and two divisions,
which share one unit, and 23 multiplications, with or without an addition, which share others.
Its 14 additions and comparisons run beside those. The busier unit sets the limit.
"""

import timeit
from collections.abc import Callable

import numpy as np
from numba import njit

from posvc.flow.cpu.simd import LANES, fma, load, sqrt, store

MULTIPLICATIONS = 23
ROOTS_AND_DIVISIONS = 2
VECTORS = 256  # Few enough to stay in the first-level cache.
PASSES = 4000


def limit_per_pixel_iteration() -> float:
    """In seconds."""
    multiplying = MULTIPLICATIONS * _seconds_per_value(_multiply_four_times) / 4
    return max(multiplying, ROOTS_AND_DIVISIONS * _seconds_per_value(_root_and_divide))


def _seconds_per_value(loop: Callable[[np.ndarray, np.ndarray], None]) -> float:
    source = np.linspace(1, 2, VECTORS * LANES, dtype=np.float32)
    target = np.empty_like(source)
    return min(timeit.repeat(lambda: loop(source, target), number=1, repeat=30)) / (
        PASSES * len(source)
    )


@njit
def _multiply_four_times(source: np.ndarray, target: np.ndarray) -> None:
    for _ in range(PASSES):
        for at in range(0, len(source), LANES):
            x = load(source, at)
            square = x * x
            store(target, at, fma(fma(x, x, x), square, fma(x, x, 1)))


@njit
def _root_and_divide(source: np.ndarray, target: np.ndarray) -> None:
    for _ in range(PASSES):
        for at in range(0, len(source), LANES):
            x = load(source, at)
            store(target, at, sqrt(x) + 1 / x)
