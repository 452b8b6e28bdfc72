"""The one kernel: each launch takes every unfinished pair one step further.

Pairs need very different numbers of iterations, so none waits for another. Each has its own
progress on the device: a stage, and the iterations made in it. A level has one stage that enlarges
the flow and one for each warp; one more stage at the end writes the result.

A pair's pixels are divided among PARTS programs. Each works out for itself, from what the last
launch left, whether the stage is over. With no atomics, sums are always added in the same order.
"""

import triton
import triton.language as tl

from posvc.flow import parameters
from posvc.flow.gpu.stages import copy_flow, enlarge, iterate, linearise

STAGES_PER_LEVEL = tl.constexpr(parameters.WARPS + 1)
ITERATIONS = tl.constexpr(parameters.ITERATIONS)
CONVERGED = tl.constexpr(parameters.EPSILON**2)


@triton.jit(do_not_specialize=["pixels", "plane", "levels"])
def step(
    pairs: tl.tensor,  # int32 (launched,): the pairs that may be unfinished
    geometry: tl.tensor,  # int32 (levels, 3): height, width and offset in a plane; coarsest first
    images: tl.tensor,  # (frames, 3, plane)
    old_progress: tl.tensor,  # int32 (pairs, 2): stage, and its iterations
    new_progress: tl.tensor,
    old_changes: tl.tensor,  # (pairs, PARTS)
    new_changes: tl.tensor,
    old_state: tl.tensor,  # (pairs, 3, pixels, 2)
    new_state: tl.tensor,
    slopes: tl.tensor,  # (pairs, pixels, 2)
    rests: tl.tensor,  # (pairs, pixels)
    results: tl.tensor,  # (pairs, pixels, 2)
    work: tl.tensor,  # int64 (pairs,): pixels times iterations, so far
    pixels: tl.tensor,
    plane: tl.tensor,
    levels: tl.tensor,
    PARTS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    part, pair = tl.program_id(0), tl.load(pairs + tl.program_id(1)).to(tl.int64)
    stage, done = _advance(
        old_progress + 2 * pair, old_changes + pair * PARTS, geometry, levels, PARTS
    )
    level = tl.minimum(stage // STAGES_PER_LEVEL, levels - 1)
    height, width = tl.load(geometry + 3 * level), tl.load(geometry + 3 * level + 1)
    share = (height * width + PARTS * BLOCK - 1) // (PARTS * BLOCK) * BLOCK
    start, end = part * share, tl.minimum((part + 1) * share, height * width)
    old, new = old_state + 6 * pair * pixels, new_state + 6 * pair * pixels

    if stage >= levels * STAGES_PER_LEVEL:
        if stage == levels * STAGES_PER_LEVEL:
            copy_flow(old, results + 2 * pair * pixels, start, end, BLOCK)
    elif stage % STAGES_PER_LEVEL == 0:
        old_height, old_width = tl.load(geometry + 3 * level - 3), tl.load(geometry + 3 * level - 2)
        enlarge(old, new, old_height, old_width, height, width, start, end, BLOCK)
    else:
        slope, rest = slopes + 2 * pair * pixels, rests + pair * pixels
        if done == 0:
            first = images + 3 * pair * plane + tl.load(geometry + 3 * level + 2)
            second = first + 3 * plane
            linearise(old, slope, rest, first, second, plane, height, width, start, end, BLOCK)
            tl.debug_barrier()  # Other threads of this program will read those terms.
        has_duals = (done > 0) | (stage % STAGES_PER_LEVEL > 1)
        change = iterate(
            old, new, slope, rest, 2 * pixels, height, width, start, end, has_duals, BLOCK
        )
        tl.store(new_changes + pair * PARTS + part, change)
        if part == 0:
            tl.store(work + pair, tl.load(work + pair) + height * width)
    if part == 0:
        tl.store(new_progress + 2 * pair, stage)
        tl.store(new_progress + 2 * pair + 1, done + 1)


@triton.jit
def _advance(
    progress: tl.tensor,
    changes: tl.tensor,
    geometry: tl.tensor,
    levels: tl.tensor,
    PARTS: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:
    """This launch's stage, and how many iterations it has had."""
    stage, done = tl.load(progress), tl.load(progress + 1)
    change = tl.sum(tl.load(changes + tl.arange(0, PARTS)))
    level = tl.minimum(stage // STAGES_PER_LEVEL, levels - 1)
    area = tl.load(geometry + 3 * level) * tl.load(geometry + 3 * level + 1)
    over = (stage % STAGES_PER_LEVEL == 0) | (change <= area * CONVERGED) | (done == ITERATIONS)
    return tl.where(over, stage + 1, stage), tl.where(over, 0, done)
