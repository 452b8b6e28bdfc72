"""The kernel for pairs far from convergence: several iterations in one pass over memory.

A program holds a tile in registers. Each iteration spoils one more pixel at the tile's edges, so
tiles overlap by a halo of DEPTH pixels, and only their insides are stored. A leap that passes the
end of a warp is undone, so the stopping rule stays exact.
"""

import triton
import triton.language as tl

from posvc.flow.gpu.arithmetic import counted, moves, next_dual
from posvc.flow.gpu.step import LEAP, STAGES_PER_LEVEL, advance


@triton.jit(do_not_specialize=["pixels", "levels"])
def leap(
    pairs: tl.tensor, geometry: tl.tensor, old_progress: tl.tensor,
    old_changes: tl.tensor, new_changes: tl.tensor, old_state: tl.tensor, new_state: tl.tensor,
    slopes: tl.tensor, rests: tl.tensor, pixels: tl.tensor, levels: tl.tensor,
    PARTS: tl.constexpr, DEPTH: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    """Launched beside `step`, with its arguments. Each pair is moved by just one of the two."""
    part, pair = tl.program_id(0), tl.load(pairs + tl.program_id(1)).to(tl.int64)
    stage, _, action = advance(
        old_progress + 3 * pair, old_changes + pair * DEPTH * PARTS, geometry, levels, PARTS, DEPTH
    )
    if action == LEAP:
        level = stage // STAGES_PER_LEVEL
        height, width = tl.load(geometry + 3 * level), tl.load(geometry + 3 * level + 1)
        across = tl.cdiv(width, COLUMNS - 2 * DEPTH)
        tiles = across * tl.cdiv(height, ROWS - 2 * DEPTH)
        tile, changes = part, tl.zeros((DEPTH,), tl.int64)
        while tile < tiles:
            changes += _iterate_tile(
                old_state + 6 * pair * pixels, new_state + 6 * pair * pixels,
                slopes + 2 * pair * pixels, rests + pair * pixels, 2 * pixels, height, width,
                tile // across * (ROWS - 2 * DEPTH), tile % across * (COLUMNS - 2 * DEPTH),
                DEPTH, ROWS, COLUMNS,
            )  # fmt: skip
            tile += PARTS
        tl.store(new_changes + (pair * DEPTH + tl.arange(0, DEPTH)) * PARTS + part, changes)


@triton.jit
def _iterate_tile(
    old: tl.tensor, new: tl.tensor, slopes: tl.tensor, rests: tl.tensor, field: tl.tensor,
    height: tl.tensor, width: tl.tensor, top: tl.tensor, left: tl.tensor,
    DEPTH: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """What DEPTH calls of `iterate` do to the tile's inside. Returns their squared changes."""
    # The tile is one row of numbers. With two axes, Triton gives the gathers along each a layout
    # of their own, and moves every operand between the two through shared memory.
    place = tl.arange(0, ROWS * COLUMNS)
    row, column = place // COLUMNS, place % COLUMNS
    y, x = top - DEPTH + row, left - DEPTH + column
    pixel = tl.minimum(tl.maximum(y, 0), height - 1) * width
    pixel += tl.minimum(tl.maximum(x, 0), width - 1)
    at = 2 * pixel[:, None] + tl.arange(0, 2)[None, :]
    u, v = tl.split(tl.load(old + at))
    u_px, v_px = tl.split(tl.load(old + field + at))
    u_py, v_py = tl.split(tl.load(old + 2 * field + at))
    gx, gy = tl.split(tl.load(slopes + at))
    rest = tl.load(rests + pixel)
    mine = (row >= DEPTH) & (row < ROWS - DEPTH) & (y < height)
    mine &= (column >= DEPTH) & (column < COLUMNS - DEPTH) & (x < width)

    changes = tl.zeros((DEPTH,), tl.int64)
    for iteration in range(DEPTH):
        u_px, u_py = _duals(u, u_px, u_py, x < width - 1, y < height - 1, COLUMNS)
        v_px, v_py = _duals(v, v_px, v_py, x < width - 1, y < height - 1, COLUMNS)
        u_divergence = _divergence(u_px, u_py, x > 0, y > 0, COLUMNS)
        v_divergence = _divergence(v_px, v_py, x > 0, y > 0, COLUMNS)
        u_move, v_move = moves(u, v, u_divergence, v_divergence, gx, gy, rest)
        u, v = u + u_move, v + v_move
        change = tl.sum(counted(u_move, v_move, mine))
        changes = tl.where(tl.arange(0, DEPTH) == DEPTH - 1 - iteration, change, changes)

    tl.store(new + at, tl.join(u, v), mine[:, None])
    tl.store(new + field + at, tl.join(u_px, v_px), mine[:, None])
    tl.store(new + 2 * field + at, tl.join(u_py, v_py), mine[:, None])
    return changes


@triton.jit
def _duals(
    flow: tl.tensor, px: tl.tensor, py: tl.tensor, has_right: tl.tensor, has_below: tl.tensor,
    COLUMNS: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:  # fmt: skip
    along_x = tl.where(has_right, _shifted(flow, 1) - flow, 0.0)
    along_y = tl.where(has_below, _shifted(flow, COLUMNS) - flow, 0.0)
    return next_dual(px, along_x, along_y), next_dual(py, along_y, along_x)


@triton.jit
def _divergence(
    px: tl.tensor, py: tl.tensor, has_left: tl.tensor, has_above: tl.tensor, COLUMNS: tl.constexpr
) -> tl.tensor:
    px_left = tl.where(has_left, _shifted(px, -1), 0.0)
    py_above = tl.where(has_above, _shifted(py, -COLUMNS), 0.0)
    return (px - px_left) + (py - py_above)


@triton.jit
def _shifted(tile: tl.tensor, BY: tl.constexpr) -> tl.tensor:
    """Each place's neighbour. It wraps around at the tile's edges, which spoils only the halo."""
    return tl.gather(tile, (tl.arange(0, tile.shape[0]) + BY) & (tile.shape[0] - 1), 0)
