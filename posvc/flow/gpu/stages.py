"""What a program can do to its pixels, `start` to `end` in row-major order, in one launch.

A field is (pixels, 2): the flow is (u, v), and each of its two duals has a part for u and one
for v. A pair's state is three fields, `field` floats apart: flow, dual along x, dual along y.

The loops are `while` loops because Triton 3.6's interpreter fails on a computed `range`.
"""

import triton
import triton.language as tl

from posvc.flow import parameters
from posvc.flow.gpu.arithmetic import counted, moves, next_dual

CUBIC = tl.constexpr(parameters.CUBIC)
GROWTH = tl.constexpr(1 / parameters.SCALE_STEP)


@triton.jit
def iterate(
    old: tl.tensor, new: tl.tensor, slopes: tl.tensor, rests: tl.tensor, field: tl.tensor,
    height: tl.tensor, width: tl.tensor, start: tl.tensor, end: tl.tensor, has_duals: tl.tensor,
    BLOCK: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """The last iteration's dual update, then this one's primal. Returns the squared change.

    In this order the neighbours' duals are cheap to recompute, so one pass over memory does both.
    """
    change = tl.zeros((BLOCK,), tl.int64)
    both = tl.arange(0, 2)[None, :]
    flow, x_dual, y_dual = old + both, old + field + both, old + 2 * field + both
    while start < end:
        own = start + tl.arange(0, BLOCK)
        mine, pixel = own[:, None] < end, tl.minimum(own, end - 1)[:, None]
        x, y = pixel % width, pixel // width
        # At an edge, a pixel stands in for its missing neighbour, which makes the gradient zero.
        right, down = tl.where(x < width - 1, 1, 0), tl.where(y < height - 1, width, 0)
        left, above = pixel - tl.where(x > 0, 1, 0), pixel - tl.where(y > 0, width, 0)

        here = tl.load(flow + 2 * pixel)
        ux = tl.load(flow + 2 * (pixel + right)) - here
        uy = tl.load(flow + 2 * (pixel + down)) - here
        px = tl.where(has_duals, next_dual(tl.load(x_dual + 2 * pixel), ux, uy), 0.0)
        py = tl.where(has_duals, next_dual(tl.load(y_dual + 2 * pixel), uy, ux), 0.0)

        other = tl.load(flow + 2 * left)
        uy = tl.load(flow + 2 * (left + down)) - other
        px_left = next_dual(tl.load(x_dual + 2 * left), here - other, uy)

        other = tl.load(flow + 2 * above)
        ux = tl.load(flow + 2 * (above + right)) - other
        py_above = next_dual(tl.load(y_dual + 2 * above), here - other, ux)

        divergence = px - tl.where(has_duals & (x > 0), px_left, 0.0)
        divergence += py - tl.where(has_duals & (y > 0), py_above, 0.0)

        u, v = tl.split(here)
        u_divergence, v_divergence = tl.split(divergence)
        gx, gy = tl.split(tl.load(slopes + 2 * pixel + both))
        rest = tl.load(rests + tl.minimum(own, end - 1))
        u_move, v_move = moves(u, v, u_divergence, v_divergence, gx, gy, rest)
        tl.store(new + 2 * pixel + both, here + tl.join(u_move, v_move), mine)
        tl.store(new + field + 2 * pixel + both, px, mine)
        tl.store(new + 2 * field + 2 * pixel + both, py, mine)
        change += counted(u_move, v_move, own < end)
        start += BLOCK
    return tl.sum(change)


@triton.jit
def linearise(
    flow: tl.tensor, slopes: tl.tensor, rests: tl.tensor, first: tl.tensor, second: tl.tensor,
    plane: tl.tensor, height: tl.tensor, width: tl.tensor, start: tl.tensor, end: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Warp the second image, and store the residual's terms: rest + slope . flow.

    An image is three planes, `plane` floats apart: grey, gradient along x, gradient along y.
    """
    while start < end:
        pixel = start + tl.arange(0, BLOCK)
        mine = pixel < end
        u, v = tl.load(flow + 2 * pixel, mine, 0.0), tl.load(flow + 2 * pixel + 1, mine, 0.0)
        x, y = pixel % width + u, pixel // width + v
        left, top = tl.floor(x).to(tl.int32) - 1, tl.floor(y).to(tl.int32) - 1
        grey = -tl.load(first + pixel, mine, 0.0)
        gx, gy = tl.zeros_like(grey), tl.zeros_like(grey)
        for down in range(4):
            row = top + down
            row_weight = _cubic(y - row)
            for across in tl.static_range(4):
                column = left + across
                weight = row_weight * _cubic(x - column)
                inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
                tap = second + (row * width + column)
                grey += weight * tl.load(tap, inside, 0.0)
                gx += weight * tl.load(tap + plane, inside, 0.0)
                gy += weight * tl.load(tap + 2 * plane, inside, 0.0)
        tl.store(slopes + 2 * pixel, gx, mine)
        tl.store(slopes + 2 * pixel + 1, gy, mine)
        tl.store(rests + pixel, grey - gx * u - gy * v, mine)
        start += BLOCK


@triton.jit
def _cubic(offset: tl.tensor) -> tl.tensor:
    t = tl.abs(offset)
    near = (t * (CUBIC + 2) - (CUBIC + 3)) * t * t + 1
    return tl.where(t <= 1, near, (t - 1) * (t - 2) * (t - 2) * CUBIC)


@triton.jit
def enlarge(
    old: tl.tensor, new: tl.tensor, old_height: tl.tensor, old_width: tl.tensor,
    height: tl.tensor, width: tl.tensor, start: tl.tensor, end: tl.tensor, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Carry the flow up to the next level, bilinearly."""
    both = tl.arange(0, 2)[None, :]
    while start < end:
        pixel = start + tl.arange(0, BLOCK)[:, None]
        left, right, across = _between(pixel % width, old_width, width)
        top, bottom, down = _between(pixel // width, old_height, height)
        upper, lower = old + 2 * top * old_width + both, old + 2 * bottom * old_width + both
        high = (1 - across) * tl.load(upper + 2 * left) + across * tl.load(upper + 2 * right)
        low = (1 - across) * tl.load(lower + 2 * left) + across * tl.load(lower + 2 * right)
        tl.store(new + 2 * pixel + both, ((1 - down) * high + down * low) * GROWTH, pixel < end)
        start += BLOCK


@triton.jit
def _between(index: tl.tensor, old_size: tl.tensor, size: tl.tensor) -> tuple[tl.tensor, ...]:
    """The two old pixels around a new one, and the second one's share."""
    position = tl.minimum(tl.maximum((index + 0.5) * old_size / size - 0.5, 0.0), old_size - 1.0)
    before = position.to(tl.int32)
    return before, tl.minimum(before + 1, old_size - 1), position - before


@triton.jit
def copy_flow(
    old: tl.tensor, result: tl.tensor, start: tl.tensor, end: tl.tensor, BLOCK: tl.constexpr
) -> None:
    while start < end:
        at = 2 * start + tl.arange(0, 2 * BLOCK)
        tl.store(result + at, tl.load(old + at, at < 2 * end), at < 2 * end)
        start += BLOCK
