"""Drive the kernels over batches of pairs."""

from functools import cache, partial

import numpy as np
import torch
import triton
from torch import Tensor

from posvc.flow.backends import preferred_batch
from posvc.flow.gpu.leap import leap
from posvc.flow.gpu.pyramid import build_pyramids
from posvc.flow.gpu.step import STAGES_PER_LEVEL, step
from posvc.flow.self_check import agrees

BLOCK = 256  # Pixels that a program handles at a time.
NUM_WARPS = 4
PIXELS_PER_PART = 2048  # At most this many of a pair's pixels go to one program.
STEPS_PER_LOOK = 32  # Launches between two looks at the pairs' progress.
DEPTH = 4  # Iterations in a leap.
TILE, TILE_WARPS = (32, 64), 8


def fill(flows: np.ndarray, frames: np.ndarray) -> int:
    """Compute `flows`, and return the work that it took, in pixels times iterations, undone too."""
    _, height, width = frames.shape
    size = preferred_batch("triton", height, width, threads=1)
    work = 0
    for start in range(0, len(flows), size):
        results, batch_work = solve(_uploaded(frames[start : start + size + 1]), trusted_depth())
        torch.from_numpy(flows[start : start + size]).copy_(results)
        work += batch_work
    return work


@cache
def trusted_depth() -> int:
    def flows(frames: np.ndarray, depth: int) -> np.ndarray:
        return solve(_uploaded(frames), depth)[0].cpu().numpy()

    fast, plain = partial(flows, depth=DEPTH), partial(flows, depth=1)
    return DEPTH if agrees("The Triton kernel of several iterations", fast, plain) else 1


def _uploaded(frames: np.ndarray) -> Tensor:
    return torch.tensor(frames, device="cpu" if triton.knobs.runtime.interpret else "cuda")


def solve(frames: Tensor, depth: int = 1) -> tuple[Tensor, int]:
    """uint8 (T, H, W) -> flows (T-1, H, W, 2) on the same device, and the work done."""
    count, height, width = len(frames) - 1, *frames.shape[1:]
    pixels = height * width
    parts = triton.next_power_of_2(triton.cdiv(pixels, PIXELS_PER_PART))
    images, geometry = build_pyramids(frames)
    progress = [geometry.new_zeros((count, 3)) for _ in range(2)]
    changes = [images.new_zeros((count, depth, parts)) for _ in range(2)]
    states = [images.new_zeros((count, 3, pixels, 2)) for _ in range(2)]
    slopes, rests = images.new_empty((count, pixels, 2)), images.new_empty((count, pixels))
    results = images.new_empty((count, height, width, 2))
    work = geometry.new_zeros(count, dtype=torch.int64)

    pairs = torch.arange(count, dtype=torch.int32, device=frames.device)
    while len(pairs):
        for _ in range(STEPS_PER_LOOK):
            step[parts, len(pairs)](
                pairs, geometry, images, *progress, *changes, *states, slopes, rests, results, work,
                pixels, images.shape[2], len(geometry), parts, BLOCK, depth, num_warps=NUM_WARPS,
            )  # fmt: skip
            if depth > 1:
                leap[parts, len(pairs)](
                    pairs, geometry, progress[0], *changes, *states, slopes, rests, work,
                    pixels, len(geometry), parts, depth, *TILE, num_warps=TILE_WARPS,
                )  # fmt: skip
            for old_and_new in (progress, changes, states):
                old_and_new.reverse()
        # The only wait for the device: finished pairs are left out of later launches.
        pairs = pairs[progress[0][pairs, 0] < len(geometry) * STAGES_PER_LEVEL.value]
    return results, int(work.sum())
