"""Refine the flow on one level of the pyramid."""

from typing import NamedTuple

import numpy as np

from posvc.flow.cpu.compiling import entry_point
from posvc.flow.cpu.iterate import iterate
from posvc.flow.cpu.layout import (
    STATE_CELL,
    TERM_CELL,
    U,
    V,
    from_strips,
    span_of,
    state_at,
    to_strips,
)
from posvc.flow.cpu.median import filter_field
from posvc.flow.cpu.simd import FLUSH_DENORMALS, LANES, swap_float_mode
from posvc.flow.cpu.warp import BORDER, SCRATCH_CELL, TEXEL, fill_texels, linearise
from posvc.flow.parameters import INNER_ITERATIONS, ITERATIONS, WARPS

CACHE_LINE = 64


class Memory(NamedTuple):
    """Flat working arrays, which serve every level up to the size that they were made for."""

    state: np.ndarray
    terms: np.ndarray
    first: np.ndarray
    texels: np.ndarray
    unfiltered: np.ndarray
    scratch: np.ndarray


def allocate(height: int, width: int) -> Memory:
    # With BORDER on every side there is room for each kernel's margins.
    rows, cells = height + 2 * BORDER, span_of.py_func(width) + 2 * BORDER
    return Memory(
        state=_aligned(rows * cells * STATE_CELL),
        terms=_aligned(rows * cells * TERM_CELL),
        first=_aligned(rows * cells * LANES),
        texels=_aligned(rows * cells * LANES * TEXEL),
        unfiltered=_aligned(rows * cells * LANES),
        scratch=_aligned(cells * SCRATCH_CELL),
    )


def _aligned(size: int) -> np.ndarray:
    """Zeros, among which no vector straddles two cache lines."""
    raw = np.zeros(size + CACHE_LINE // 4, np.float32)
    start = -raw.ctypes.data % CACHE_LINE // 4
    return raw[start : start + size]


@entry_point
def refine(
    flow: np.ndarray, first: np.ndarray, second: np.ndarray, median: bool, memory: Memory
) -> int:
    """Improve flow (2, H, W) between two images (H, W) in place. Returns the iterations made."""
    height, width = first.shape
    span = span_of(width)
    state, scratch = memory.state, memory.scratch
    origin, pitch = state_at(0, 0, span), state_at(1, 0, span) - state_at(0, 0, span)
    # Duals fade towards zero in flat regions, where denormal numbers would slow every step.
    mode = swap_float_mode(FLUSH_DENORMALS)
    for at in range(state_at(height, 0, span)):
        state[at] = 0
    to_strips(state, origin + U, pitch, STATE_CELL, flow[0])
    to_strips(state, origin + V, pitch, STATE_CELL, flow[1])
    to_strips(memory.first, 0, span * LANES, LANES, first)
    fill_texels(memory.texels, second)
    total, limit = 0, INNER_ITERATIONS if median else ITERATIONS
    for _ in range(WARPS):
        linearise(memory.terms, state, memory.first, memory.texels, scratch, height, width)
        for _ in range(ITERATIONS // limit):
            if median:
                for field in (U, V):
                    filter_field(state, field, memory.unfiltered, scratch, height, width)
            done, converged = iterate(state, memory.terms, scratch, height, width, limit)
            total += done
            if converged:
                break
    from_strips(state, origin + U, pitch, STATE_CELL, flow[0])
    from_strips(state, origin + V, pitch, STATE_CELL, flow[1])
    swap_float_mode(mode)
    return total
