"""Drive the kernels over batches of pairs."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
import triton
from torch import Tensor

from posvc.flow.backends import preferred_batch
from posvc.flow.gpu.leap import leap
from posvc.flow.gpu.pyramid import build_pyramids
from posvc.flow.gpu.step import STAGES_PER_LEVEL, step

BLOCK = 256  # Pixels that a program of `step` handles at a time.
PIXELS_PER_PART = 2048  # At most this many of a pair's pixels go to one program.
STEPS_PER_LOOK = 32  # Launches between two looks at the pairs' progress.
EXACT = {"enable_fp_fusion": False}  # see arithmetic.py


class Launch(NamedTuple):
    """A way to run the kernels. It decides their speed, and no bit of their result."""

    step_warps: int = 4
    depth: int = 1  # iterations in a leap; 1 for none
    tile: tuple[int, int] = (32, 64)
    leap_warps: int = 8

    def __str__(self) -> str:
        if self.depth == 1:
            return f"single steps in {self.step_warps} warps"
        rows, columns = self.tile
        return f"leaps of {self.depth} over {columns}x{rows} pixels in {self.leap_warps} warps"


def flows_of(frames: np.ndarray, launch: Launch) -> np.ndarray:
    """From host memory to host memory."""
    _, height, width = frames.shape
    size = preferred_batch("triton", height, width, threads=1)
    flows = np.empty((len(frames) - 1, height, width, 2), np.float32)
    with ThreadPoolExecutor(1) as aside:
        for start in range(0, len(flows), size):
            target = flows[start : start + size]
            # Fresh memory's page faults can outlast the copy, so they happen while the GPU works.
            touched = aside.submit(target.fill, 0)
            results = solve(uploaded(frames[start : start + size + 1]), launch)
            touched.result()
            torch.from_numpy(target).copy_(results)
    return flows


def uploaded(frames: np.ndarray) -> Tensor:
    return torch.tensor(frames, device="cpu" if triton.knobs.runtime.interpret else "cuda")


def parts_for(pixels: int) -> int:
    """How many programs share a pair. The kernels are compiled for each such number."""
    return triton.next_power_of_2(triton.cdiv(pixels, PIXELS_PER_PART))


def solve(frames: Tensor, launch: Launch) -> Tensor:
    """uint8 (T, H, W) -> flows (T-1, H, W, 2) on the same device, which has then finished."""
    count, height, width = len(frames) - 1, *frames.shape[1:]
    pixels, depth = height * width, launch.depth
    parts = parts_for(pixels)
    images, geometry = build_pyramids(frames)
    progress = [geometry.new_zeros((count, 3)) for _ in range(2)]
    changes = [images.new_zeros((count, depth, parts), dtype=torch.int64) for _ in range(2)]
    states = [images.new_zeros((count, 3, pixels, 2)) for _ in range(2)]
    slopes, rests = images.new_empty((count, pixels, 2)), images.new_empty((count, pixels))
    results = images.new_empty((count, height, width, 2))
    plane, levels = images.shape[2], len(geometry)

    pairs = torch.arange(count, dtype=torch.int32, device=frames.device)
    while left := len(pairs):
        for _ in range(STEPS_PER_LOOK):
            step[parts, left](
                pairs, geometry, images, *progress, *changes, *states, slopes, rests, results,
                pixels, plane, levels, parts, BLOCK, depth, num_warps=launch.step_warps, **EXACT,
            )  # fmt: skip
            if depth > 1:
                leap[parts, left](
                    pairs, geometry, progress[0], *changes, *states, slopes, rests, pixels,
                    levels, parts, depth, *launch.tile, num_warps=launch.leap_warps, **EXACT,
                )  # fmt: skip
            for old_and_new in (progress, changes, states):
                old_and_new.reverse()
        # The only wait for the device: finished pairs are left out of later launches.
        pairs = pairs[progress[0][pairs, 0] < levels * STAGES_PER_LEVEL.value]
    return results
