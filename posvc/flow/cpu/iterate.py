"""The primal-dual iterations of one warp, both updates in one sweep over the rows."""

import numpy as np

from posvc.flow.cpu.compiling import inlined, kernel
from posvc.flow.cpu.layout import (
    GAIN,
    GX,
    GY,
    PUX,
    PUY,
    PVX,
    PVY,
    REST,
    STATE_CELL,
    U,
    V,
    left_of,
    span_of,
    state_at,
    term_at,
)
from posvc.flow.cpu.simd import (
    LANES,
    Vector,
    fma,
    lane,
    load,
    maximum,
    minimum,
    shift_in_first,
    shift_in_last,
    splat,
    sqrt,
    store,
)
from posvc.flow.parameters import EPSILON, LAMBDA, TAU, THETA

# The three stages of an update trail each other by this many cells. Done on the same cell, they
# form a chain of square roots and divisions too long for the processor to overlap with the next.
LAG = 4

# A row's scratch memory holds, for each cell, these vectors.
HAS_RIGHT, U_NORM, V_NORM, SCRATCH_CELL = range(0, 4 * LANES, LANES)


@kernel
def iterate(
    state: np.ndarray, terms: np.ndarray, scratch: np.ndarray, height: int, width: int, limit: int
) -> tuple[int, bool]:
    """Iterate until the flow converges, at most `limit` times. Returns how often, and if it did."""
    span = span_of(width)
    for cell in range(span):
        store(scratch, cell * SCRATCH_CELL + HAS_RIGHT, left_of(width - 1, cell, span))
    for done in range(1, limit + 1):
        change = splat(0)
        for y in range(height):
            change = change + _sweep_row(state, terms, scratch, y, span)
        last = state_at(height - 1, 0, span)
        for cell in range(span):  # The last row is its own neighbour below: no gradient.
            at = last + cell * STATE_CELL
            _ascend_duals(state, at, at, scratch, cell * SCRATCH_CELL)
            _normalise_duals(state, at, scratch, cell * SCRATCH_CELL)
        total = 0.0
        for index in range(LANES):
            total += lane(change, index)
        if total * THETA**2 <= EPSILON**2 * height * width:
            return done, True
    return limit, False


@inlined
def _sweep_row(
    state: np.ndarray, terms: np.ndarray, scratch: np.ndarray, y: int, span: int
) -> Vector:
    """Update row y's flow and the duals of the row above. Returns the squared change / theta^2."""
    row, above = state_at(y, 0, span), state_at(y - 1, 0, span)
    pux_left = shift_in_first(0, load(state, state_at(y, span - 1, span) + PUX))
    pvx_left = shift_in_first(0, load(state, state_at(y, span - 1, span) + PVX))
    change = splat(0)
    trailing = span if y else 0  # No row lies above the first.
    for cell in range(span + 2 * LAG):
        behind = cell - LAG
        if 0 <= behind < trailing:
            at = behind * STATE_CELL
            _ascend_duals(state, above + at, row + at, scratch, behind * SCRATCH_CELL)
        if cell < span:
            at, term = cell * STATE_CELL, term_at(y, cell, span)
            pux, pvx = load(state, row + at + PUX), load(state, row + at + PVX)
            u_div = (pux - pux_left) + (load(state, row + at + PUY) - load(state, above + at + PUY))
            v_div = (pvx - pvx_left) + (load(state, row + at + PVY) - load(state, above + at + PVY))
            change = change + _move_flow(state, row + at, terms, term, u_div, v_div)
            pux_left, pvx_left = pux, pvx
        behind = cell - 2 * LAG
        if 0 <= behind < trailing:
            _normalise_duals(state, above + behind * STATE_CELL, scratch, behind * SCRATCH_CELL)
    store(state, state_at(y, span, span) + U, shift_in_last(load(state, row + U), 0))
    store(state, state_at(y, span, span) + V, shift_in_last(load(state, row + V), 0))
    return change


@inlined
def _move_flow(
    state: np.ndarray, at: int, terms: np.ndarray, term: int, u_div: Vector, v_div: Vector
) -> Vector:
    """u += theta (div p + step g). The three cases of the thresholding are one clamp of `step`."""
    u, v = load(state, at + U), load(state, at + V)
    gx, gy = load(terms, term + GX), load(terms, term + GY)
    residual = fma(gx, u, fma(gy, v, load(terms, term + REST)))
    step = minimum(maximum(residual * load(terms, term + GAIN), -LAMBDA), LAMBDA)
    du, dv = fma(step, gx, u_div), fma(step, gy, v_div)
    store(state, at + U, fma(du, THETA, u))
    store(state, at + V, fma(dv, THETA, v))
    return fma(du, du, dv * dv)


@inlined
def _ascend_duals(state: np.ndarray, at: int, below: int, scratch: np.ndarray, slot: int) -> None:
    """First half of p = (k p + grad u) / (k + |grad u|), where k = theta / tau."""
    u, v, has_right = load(state, at + U), load(state, at + V), load(scratch, slot + HAS_RIGHT)
    ux, uy = (load(state, at + STATE_CELL + U) - u) * has_right, load(state, below + U) - u
    vx, vy = (load(state, at + STATE_CELL + V) - v) * has_right, load(state, below + V) - v
    store(scratch, slot + U_NORM, sqrt(fma(ux, ux, uy * uy)))
    store(scratch, slot + V_NORM, sqrt(fma(vx, vx, vy * vy)))
    store(state, at + PUX, fma(load(state, at + PUX), THETA / TAU, ux))
    store(state, at + PUY, fma(load(state, at + PUY), THETA / TAU, uy))
    store(state, at + PVX, fma(load(state, at + PVX), THETA / TAU, vx))
    store(state, at + PVY, fma(load(state, at + PVY), THETA / TAU, vy))


@inlined
def _normalise_duals(state: np.ndarray, at: int, scratch: np.ndarray, slot: int) -> None:
    u_scale = 1 / (load(scratch, slot + U_NORM) + THETA / TAU)
    v_scale = 1 / (load(scratch, slot + V_NORM) + THETA / TAU)
    store(state, at + PUX, load(state, at + PUX) * u_scale)
    store(state, at + PUY, load(state, at + PUY) * u_scale)
    store(state, at + PVX, load(state, at + PVX) * v_scale)
    store(state, at + PVY, load(state, at + PVY) * v_scale)
