"""The kernel for pairs far from convergence: several iterations in one pass over memory.

A program holds a tile in registers. Each iteration spoils one more pixel at the tile's edges, so
tiles overlap by a halo of DEPTH pixels, and only their insides are stored. A leap that passes the
end of a warp is undone, so the stopping rule stays exact.
"""

import triton
import triton.language as tl

from posvc.flow.gpu.stages import FLAT, INERTIA, LAMBDA, THETA
from posvc.flow.gpu.step import LEAP, STAGES_PER_LEVEL, advance


@triton.jit(do_not_specialize=["pixels", "levels"])
def leap(
    pairs: tl.tensor, geometry: tl.tensor, old_progress: tl.tensor,
    old_changes: tl.tensor, new_changes: tl.tensor, old_state: tl.tensor, new_state: tl.tensor,
    slopes: tl.tensor, rests: tl.tensor, work: tl.tensor, pixels: tl.tensor, levels: tl.tensor,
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
        tile, changes = part, tl.zeros((DEPTH,), tl.float32)
        while tile < tiles:
            changes += _iterate_tile(
                old_state + 6 * pair * pixels, new_state + 6 * pair * pixels,
                slopes + 2 * pair * pixels, rests + pair * pixels, 2 * pixels, height, width,
                tile // across * (ROWS - 2 * DEPTH), tile % across * (COLUMNS - 2 * DEPTH),
                DEPTH, ROWS, COLUMNS,
            )  # fmt: skip
            tile += PARTS
        tl.store(new_changes + (pair * DEPTH + tl.arange(0, DEPTH)) * PARTS + part, changes)
        if part == 0:
            tl.store(work + pair, tl.load(work + pair) + DEPTH * height * width)


@triton.jit
def _iterate_tile(
    old: tl.tensor, new: tl.tensor, slopes: tl.tensor, rests: tl.tensor, field: tl.tensor,
    height: tl.tensor, width: tl.tensor, top: tl.tensor, left: tl.tensor,
    DEPTH: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """What DEPTH calls of `iterate` do to the tile's inside. Returns their squared changes."""
    zero = tl.zeros((ROWS, COLUMNS), tl.int32)
    row, column = zero + tl.arange(0, ROWS)[:, None], zero + tl.arange(0, COLUMNS)[None, :]
    y, x = top - DEPTH + row, left - DEPTH + column
    pixel = tl.minimum(tl.maximum(y, 0), height - 1) * width
    pixel += tl.minimum(tl.maximum(x, 0), width - 1)
    at = 2 * pixel[:, :, None] + tl.arange(0, 2)[None, None, :]
    u, v = tl.split(tl.load(old + at))
    u_px, v_px = tl.split(tl.load(old + field + at))
    u_py, v_py = tl.split(tl.load(old + 2 * field + at))
    gx, gy = tl.split(tl.load(slopes + at))
    rest, gain = tl.load(rests + pixel), -1 / tl.maximum(gx * gx + gy * gy, FLAT)
    right = tl.where((x < width - 1) & (column < COLUMNS - 1), column + 1, column)
    down = tl.where((y < height - 1) & (row < ROWS - 1), row + 1, row)
    mine = (row >= DEPTH) & (row < ROWS - DEPTH) & (y < height)
    mine &= (column >= DEPTH) & (column < COLUMNS - DEPTH) & (x < width)

    changes = tl.zeros((DEPTH,), tl.float32)
    for iteration in tl.static_range(DEPTH):
        u_px, u_py = _duals(u, u_px, u_py, right, down)
        v_px, v_py = _duals(v, v_px, v_py, right, down)
        step = (rest + gx * u + gy * v) * gain
        step = tl.minimum(tl.maximum(step, -LAMBDA * THETA), LAMBDA * THETA)
        u_move = step * gx + THETA * _divergence(u_px, u_py, row, column, y, x)
        v_move = step * gy + THETA * _divergence(v_px, v_py, row, column, y, x)
        u, v = u + u_move, v + v_move
        change = tl.sum(tl.where(mine, u_move * u_move + v_move * v_move, 0.0))
        changes = tl.where(tl.arange(0, DEPTH) == DEPTH - 1 - iteration, change, changes)

    tl.store(new + at, tl.join(u, v), mine[:, :, None])
    tl.store(new + field + at, tl.join(u_px, v_px), mine[:, :, None])
    tl.store(new + 2 * field + at, tl.join(u_py, v_py), mine[:, :, None])
    return changes


@triton.jit
def _duals(
    flow: tl.tensor, px: tl.tensor, py: tl.tensor, right: tl.tensor, down: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    along_x, along_y = tl.gather(flow, right, 1) - flow, tl.gather(flow, down, 0) - flow
    norm = tl.sqrt(along_x * along_x + along_y * along_y) + INERTIA
    return (px * INERTIA + along_x) / norm, (py * INERTIA + along_y) / norm


@triton.jit
def _divergence(
    px: tl.tensor, py: tl.tensor, row: tl.tensor, column: tl.tensor, y: tl.tensor, x: tl.tensor
) -> tl.tensor:
    px_left = tl.where(x > 0, tl.gather(px, tl.maximum(column - 1, 0), 1), 0.0)
    py_above = tl.where(y > 0, tl.gather(py, tl.maximum(row - 1, 0), 0), 0.0)
    return (px - px_left) + (py - py_above)
