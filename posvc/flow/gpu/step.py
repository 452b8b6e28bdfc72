"""The main kernel: each launch takes every unfinished pair one step further.

Pairs need very different numbers of iterations, so none waits for another. Each has its own
progress on the device: a stage, and the iterations made in it. A level has one stage that enlarges
the flow and one for each warp; one more stage at the end writes the result.

A pair's pixels are divided among PARTS programs. Each works out for itself, from what the last
launch left, whether the stage is over.
"""

import triton
import triton.language as tl

from posvc.flow import parameters
from posvc.flow.gpu.arithmetic import UNITS
from posvc.flow.gpu.stages import copy_flow, enlarge, iterate, linearise

STAGES_PER_LEVEL = tl.constexpr(parameters.WARPS + 1)
ITERATIONS = tl.constexpr(parameters.ITERATIONS)
CONVERGED = tl.constexpr(parameters.EPSILON**2 * UNITS.value)
# A warp that has had this many iterations, and still changes this much, seldom ends within a leap.
SETTLED, FAR = tl.constexpr(3), tl.constexpr(1.15 * CONVERGED.value)
# What a launch does to a pair. After UNDO, the rest of the warp is STEP_TO_END.
STEP, LEAP, UNDO, STEP_TO_END = map(tl.constexpr, range(4))


@triton.jit(do_not_specialize=["pixels", "plane", "levels"])
def step(
    pairs: tl.tensor,  # int32 (launched,): the pairs that may be unfinished
    geometry: tl.tensor,  # int32 (levels, 3): height, width and offset in a plane; coarsest first
    images: tl.tensor,  # (frames, 3, plane)
    old_progress: tl.tensor,  # int32 (pairs, 3): stage, its iterations, and the last action
    new_progress: tl.tensor,
    old_changes: tl.tensor,  # int64 (pairs, DEPTH, PARTS): of the last iterations, latest first
    new_changes: tl.tensor,
    old_state: tl.tensor,  # (pairs, 3, pixels, 2)
    new_state: tl.tensor,
    slopes: tl.tensor,  # (pairs, pixels, 2)
    rests: tl.tensor,  # (pairs, pixels)
    results: tl.tensor,  # (pairs, pixels, 2)
    pixels: tl.tensor,
    plane: tl.tensor,
    levels: tl.tensor,
    PARTS: tl.constexpr,
    BLOCK: tl.constexpr,
    DEPTH: tl.constexpr,  # the iterations of a leap; 1 if `leap` is not launched
) -> None:
    part, pair = tl.program_id(0), tl.load(pairs + tl.program_id(1)).to(tl.int64)
    stage, done, action = advance(
        old_progress + 3 * pair, old_changes + pair * DEPTH * PARTS, geometry, levels, PARTS, DEPTH
    )
    if part == 0:
        made = tl.where(action == LEAP, DEPTH, tl.where(action == UNDO, -DEPTH, 1))
        tl.store(new_progress + 3 * pair, stage)
        tl.store(new_progress + 3 * pair + 1, done + made)
        tl.store(new_progress + 3 * pair + 2, action)
    # To undo a leap takes no work: what it read is still in the buffers that are now the new ones.
    if (action == LEAP) | (action == UNDO):
        return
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
        tl.store(new_changes + pair * DEPTH * PARTS + part, change)


@triton.jit
def advance(
    progress: tl.tensor,
    changes: tl.tensor,
    geometry: tl.tensor,
    levels: tl.tensor,
    PARTS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """This launch's stage, how many iterations it has had, and the action."""
    stage, done, last = tl.load(progress), tl.load(progress + 1), tl.load(progress + 2)
    change = tl.sum(tl.load(changes + tl.arange(0, PARTS)))
    level = tl.minimum(stage // STAGES_PER_LEVEL, levels - 1)
    area = tl.load(geometry + 3 * level) * tl.load(geometry + 3 * level + 1)
    over = (stage % STAGES_PER_LEVEL == 0) | (change <= area * CONVERGED) | (done == ITERATIONS)
    action = tl.zeros_like(stage) + STEP
    if DEPTH > 1:
        far = (done >= SETTLED) & (done + DEPTH <= ITERATIONS) & (change > area * FAR)
        action = tl.where(far & (stage < levels * STAGES_PER_LEVEL), LEAP, action)
        action = tl.where(over, STEP, tl.where(last >= UNDO, STEP_TO_END, action))
        back = tl.arange(0, DEPTH)
        within = tl.sum(tl.load(changes + back[:, None] * PARTS + tl.arange(0, PARTS)[None, :]), 1)
        passed = tl.sum(tl.where((back > 0) & (within <= area * CONVERGED), 1, 0)) > 0
        action = tl.where((last == LEAP) & passed, UNDO, action)
        over &= action != UNDO
    return tl.where(over, stage + 1, stage), tl.where(over, 0, done), action
