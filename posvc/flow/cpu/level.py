"""Refine the flow on one level of the pyramid."""

import numpy as np

from posvc.flow.cpu import median
from posvc.flow.cpu.compiling import entry_point, kernel
from posvc.flow.cpu.iterate import iterate
from posvc.flow.cpu.layout import STATE_CELL, TERM_CELL, U, V, aligned_empty, state_row
from posvc.flow.cpu.simd import FLUSH_DENORMALS, LANES, swap_float_mode
from posvc.flow.cpu.warp import BORDER, SCRATCH_CELL, TEXEL, fill_texels, linearise
from posvc.flow.parameters import EPSILON, INNER_ITERATIONS, ITERATIONS, WARPS


class Level:
    """Working memory for one level, which a thread reuses from pair to pair."""

    def __init__(self, height: int, width: int) -> None:
        span = -(-width // LANES)
        columns = np.arange(LANES * span, dtype=np.float32).reshape(LANES, span).T.copy()
        self.memory = (
            columns,
            (columns < width - 1).astype(np.float32),
            aligned_empty((height + 1) * span * STATE_CELL),
            aligned_empty(height * span * TERM_CELL),
            np.zeros((height, span, LANES), np.float32),
            np.zeros((height + 2 * BORDER, width + 2 * BORDER, TEXEL), np.float32),
            aligned_empty((span + 4) * SCRATCH_CELL),
            aligned_empty((height + 1) * (span + 4) * STATE_CELL),
        )

    def refine(self, flow, first, second, use_median) -> int:
        return _refine(flow, first, second, use_median, *self.memory)


@entry_point
def _refine(
    flow,
    first,
    second,
    use_median,
    columns,
    has_right,
    state,
    terms,
    strips,
    texels,
    scratch,
    spare,
):
    height, width = first.shape
    span = len(columns)
    mode = swap_float_mode(FLUSH_DENORMALS)
    _cut(state, strips, flow, first)
    fill_texels(texels, second)
    threshold = EPSILON**2 * height * width
    limit = INNER_ITERATIONS if use_median else ITERATIONS
    total = 0
    for _ in range(WARPS):
        linearise(terms, state, strips, texels, columns, scratch)
        for _ in range(ITERATIONS // limit):
            if use_median:
                for field in (U, V):
                    median.filter_field(state, field, columns, height, width, spare, scratch)
            done, converged = iterate(state, terms, has_right, height, span, threshold, limit)
            total += done
            if converged:
                break
    _join(flow, state, span)
    swap_float_mode(mode)
    return total


@kernel
def _cut(state, strips, flow, first):
    height, width = first.shape
    span = strips.shape[1]
    for at in range(len(state)):
        state[at] = 0
    for y in range(height):
        for strip in range(LANES):
            for cell in range(min(span, width - strip * span)):
                x, at = strip * span + cell, state_row(y, span) + cell * STATE_CELL + strip
                state[at + U], state[at + V] = flow[y, x, 0], flow[y, x, 1]
                strips[y, cell, strip] = first[y, x]


@kernel
def _join(flow, state, span):
    height, width = flow.shape[:2]
    for y in range(height):
        for strip in range(LANES):
            for cell in range(min(span, width - strip * span)):
                x, at = strip * span + cell, state_row(y, span) + cell * STATE_CELL + strip
                flow[y, x, 0], flow[y, x, 1] = state[at + U], state[at + V]
