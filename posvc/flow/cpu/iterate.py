"""The primal-dual iterations of one warp (Zach et al., Eq. 11 and 12 and Proposition 2)."""

import numpy as np

from posvc.flow.cpu.compiling import inlined, kernel
from posvc.flow.cpu.layout import *
from posvc.flow.cpu.simd import *
from posvc.flow.parameters import LAMBDA, TAU, THETA


@inlined
def _primal(state, terms, at, above, term, pux_left, pvx_left, error):
    u, v = load(state, at + U), load(state, at + V)
    gx, gy = load(terms, term + GX), load(terms, term + GY)
    residual = fma(gx, u, fma(gy, v, load(terms, term + REST)))
    step = minimum(maximum(residual * load(terms, term + GAIN), -LAMBDA), LAMBDA)
    pux, pvx = load(state, at + PUX), load(state, at + PVX)
    du = fma(step, gx, (pux - pux_left) + (load(state, at + PUY) - load(state, above + PUY)))
    dv = fma(step, gy, (pvx - pvx_left) + (load(state, at + PVY) - load(state, above + PVY)))
    u, v = fma(du, THETA, u), fma(dv, THETA, v)
    store(state, at + U, u)
    store(state, at + V, v)
    return pux, pvx, error + fma(du, du, dv * dv)


@inlined
def _dual(state, at, below, u_right, v_right, has_right):
    u, v = load(state, at + U), load(state, at + V)
    ux, uy = (u_right - u) * has_right, load(state, below + U) - u
    vx, vy = (v_right - v) * has_right, load(state, below + V) - v
    u_norm = sqrt(fma(ux, ux, uy * uy)) + THETA / TAU
    v_norm = sqrt(fma(vx, vx, vy * vy)) + THETA / TAU
    both = 1 / (u_norm * v_norm)
    u_scale, v_scale = both * v_norm, both * u_norm
    store(state, at + PUX, fma(load(state, at + PUX), THETA / TAU, ux) * u_scale)
    store(state, at + PUY, fma(load(state, at + PUY), THETA / TAU, uy) * u_scale)
    store(state, at + PVX, fma(load(state, at + PVX), THETA / TAU, vx) * v_scale)
    store(state, at + PVY, fma(load(state, at + PVY), THETA / TAU, vy) * v_scale)


@inlined
def _sweep_row(state, terms, has_right, y, height, span):
    row, above, term = state_row(y, span), state_row(y - 1, span), term_row(y, span)
    last = (span - 1) * STATE_CELL
    error = splat(0)
    if y < height:
        pux = shift_in_first(0, load(state, row + last + PUX))
        pvx = shift_in_first(0, load(state, row + last + PVX))
        for cell in range(span):
            at = cell * STATE_CELL
            pux, pvx, error = _primal(
                state, terms, row + at, above + at, term + cell * TERM_CELL, pux, pvx, error
            )
    else:
        row = above
    if y > 0:
        for cell in range(span - 1):
            at = cell * STATE_CELL
            _dual(
                state,
                above + at,
                row + at,
                load(state, above + at + STATE_CELL + U),
                load(state, above + at + STATE_CELL + V),
                load(has_right, cell * LANES),
            )
        _dual(
            state,
            above + last,
            row + last,
            shift_in_last(load(state, above + U), 0),
            shift_in_last(load(state, above + V), 0),
            load(has_right, (span - 1) * LANES),
        )
    return error


@kernel
def iterate(state, terms, has_right, height, span, threshold, limit):
    for done in range(1, limit + 1):
        error = splat(0)
        for y in range(height + 1):
            error = error + _sweep_row(state, terms, has_right, y, height, span)
        total = 0.0
        for index in range(LANES):
            total += lane(error, index)
        if total * THETA**2 <= threshold:
            return done, True
    return limit, False
