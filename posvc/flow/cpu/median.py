"""The 5x5 median filter, with the image's edges repeated."""

import numpy as np

from posvc.flow.cpu.compiling import inlined, kernel
from posvc.flow.cpu.layout import left_of, span_of, state_at
from posvc.flow.cpu.simd import LANES, Vector, load, maximum, minimum, store

REACH = 2
SIZE = 2 * REACH + 1


@kernel
def filter_field(
    state: np.ndarray, field: int, copy: np.ndarray, ranked: np.ndarray, height: int, width: int
) -> None:
    """Filter U or V in place. `copy` and `ranked` are scratch memory."""
    span = span_of(width)
    pitch = (span + 2 * REACH) * LANES
    _copy_with_margins(copy, state, field, height, width, span)
    for y in range(height):
        # Each column of five is sorted once, and serves five windows.
        for at in range(0, pitch, LANES):
            column = _sorted(
                load(copy, max(y - 2, 0) * pitch + at),
                load(copy, max(y - 1, 0) * pitch + at),
                load(copy, y * pitch + at),
                load(copy, min(y + 1, height - 1) * pitch + at),
                load(copy, min(y + 2, height - 1) * pitch + at),
            )
            for rank in range(SIZE):
                store(ranked, at * SIZE + rank * LANES, column[rank])
        for cell in range(span):
            median = _median_of_sorted_columns(ranked, cell * SIZE * LANES)
            store(state, state_at(y, cell, span) + field, median * left_of(width, cell, span))


@inlined
def _copy_with_margins(
    copy: np.ndarray, state: np.ndarray, field: int, height: int, width: int, span: int
) -> None:
    """Copy a field, widening each strip by the columns that lie REACH to either side."""
    pitch = (span + 2 * REACH) * LANES
    for y in range(height):
        for cell in range(span):
            value = load(state, state_at(y, cell, span) + field)
            store(copy, y * pitch + (cell + REACH) * LANES, value)
    for cell in range(-REACH, span + REACH):
        for strip in range(LANES):
            x = strip * span + cell
            if 0 <= cell < span and x < width:
                continue
            x = min(max(x, 0), width - 1)
            target, source = (cell + REACH) * LANES + strip, field + x // span
            for y in range(height):
                copy[y * pitch + target] = state[state_at(y, x % span, span) + source]


@inlined
def _median_of_sorted_columns(ranked: np.ndarray, at: int) -> Vector:
    """Once rows are sorted too, only the three middle anti-diagonals can hold the median."""
    a, b = _sorted_row(ranked, at), _sorted_row(ranked, at + LANES)
    c, d = _sorted_row(ranked, at + 2 * LANES), _sorted_row(ranked, at + 3 * LANES)
    e = _sorted_row(ranked, at + 4 * LANES)
    low = maximum(maximum(a[3], b[2]), maximum(c[1], d[0]))
    middle = _sorted(a[4], b[3], c[2], d[1], e[0])[2]
    high = minimum(minimum(b[4], c[3]), minimum(d[2], e[1]))
    low, high = _ordered(low, high)
    return maximum(low, minimum(middle, high))


@inlined
def _sorted_row(ranked: np.ndarray, at: int) -> tuple[Vector, ...]:
    step = SIZE * LANES
    return _sorted(
        load(ranked, at),
        load(ranked, at + step),
        load(ranked, at + 2 * step),
        load(ranked, at + 3 * step),
        load(ranked, at + 4 * step),
    )


@inlined
def _sorted(a: Vector, b: Vector, c: Vector, d: Vector, e: Vector) -> tuple[Vector, ...]:
    """A sorting network. The compiler drops the comparisons whose results go unused."""
    a, d = _ordered(a, d)
    b, e = _ordered(b, e)
    a, c = _ordered(a, c)
    b, d = _ordered(b, d)
    a, b = _ordered(a, b)
    c, e = _ordered(c, e)
    b, c = _ordered(b, c)
    d, e = _ordered(d, e)
    c, d = _ordered(c, d)
    return a, b, c, d, e


@inlined
def _ordered(a: Vector, b: Vector) -> tuple[Vector, Vector]:
    return minimum(a, b), maximum(a, b)
