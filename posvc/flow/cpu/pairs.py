"""Coarse-to-fine flow for each pair of frames, with the pairs shared among threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from posvc.flow.cpu.level import Level
from posvc.flow.opencv import _single_threaded_opencv
from posvc.flow.parameters import SCALE_STEP, level_shapes


def fill(flows: np.ndarray, frames: np.ndarray, median: bool, threads: int) -> int:
    """Compute `flows`, and return the work that it took, in pixels times iterations."""
    shapes = level_shapes(*frames.shape[1:])
    own = threading.local()

    def solve(flow: np.ndarray, first: list[np.ndarray], second: list[np.ndarray]) -> int:
        if not hasattr(own, "levels"):
            own.levels = [Level(*shape) for shape in shapes]
        work, estimate = 0, np.zeros((*shapes[-1], 2), np.float32)
        for index in reversed(range(len(shapes))):
            work += first[index].size * own.levels[index].refine(
                estimate, first[index], second[index], median
            )
            if index:
                estimate = cv2.resize(estimate, shapes[index - 1][::-1])
                estimate *= 1 / SCALE_STEP
        flow[:] = estimate
        return work

    with _single_threaded_opencv(), ThreadPoolExecutor(threads) as pool:
        pyramids = list(pool.map(lambda frame: _pyramid(frame, len(shapes)), frames))
        return sum(pool.map(solve, flows, pyramids, pyramids[1:]))


def _pyramid(frame: np.ndarray, levels: int) -> list[np.ndarray]:
    images = [frame.astype(np.float32)]
    while len(images) < levels:
        images.append(cv2.resize(images[-1], None, fx=SCALE_STEP, fy=SCALE_STEP))
    return images
