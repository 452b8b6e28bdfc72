"""One pixel's share of an iteration, which both kernels take from here.

So that every way to launch them gives the same bits, they are compiled without fused
multiply-adds, and the changes that end a warp are summed as integers, in which order is nothing.
"""

import triton
import triton.language as tl

from posvc.flow import parameters

THETA = tl.constexpr(parameters.THETA)
LONGEST_STEP = tl.constexpr(parameters.LAMBDA * parameters.THETA)
INERTIA = tl.constexpr(parameters.THETA / parameters.TAU)
FLAT = tl.constexpr(parameters.FLAT)
UNITS = tl.constexpr(2.0**24)  # in a squared pixel of change
LARGEST_CHANGE = tl.constexpr(127.0)  # so many squared pixels fit an int32


@triton.jit
def next_dual(dual: tl.tensor, along: tl.tensor, across: tl.tensor) -> tl.tensor:
    """From the flow's gradient along the dual's own axis, and across it."""
    return (dual * INERTIA + along) / (tl.sqrt(along * along + across * across) + INERTIA)


@triton.jit
def moves(
    u: tl.tensor, v: tl.tensor, u_divergence: tl.tensor, v_divergence: tl.tensor,
    gx: tl.tensor, gy: tl.tensor, rest: tl.tensor,
) -> tuple[tl.tensor, tl.tensor]:  # fmt: skip
    """What the primal update adds to u and to v."""
    step = (rest + gx * u + gy * v) * (-1 / tl.maximum(gx * gx + gy * gy, FLAT))
    step = tl.minimum(tl.maximum(step, -LONGEST_STEP), LONGEST_STEP)
    return step * gx + u_divergence * THETA, step * gy + v_divergence * THETA


@triton.jit
def counted(u_move: tl.tensor, v_move: tl.tensor, mine: tl.tensor) -> tl.tensor:
    """The squared change in UNITS. Most cards are slow to turn a float into 64 bits at once."""
    change = tl.minimum(u_move * u_move + v_move * v_move, LARGEST_CHANGE)
    return tl.where(mine, (change * UNITS + 0.5).to(tl.int32), 0).to(tl.int64)
