"""Coarse-to-fine flow for each pair of frames, with the pairs shared among threads."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache, partial

import numpy as np

from posvc.flow.cpu.level import Memory, allocate, refine
from posvc.flow.cpu.resize import resize
from posvc.flow.parameters import SCALE_STEP, level_shapes

Pyramid = list[np.ndarray]  # Float32 images, coarsest first.


def fill(flows: np.ndarray, frames: np.ndarray, median: bool, threads: int) -> int:
    """Compute `flows`, and return the work that it took, in pixels times iterations."""
    with ThreadPoolExecutor(threads) as pool:
        pyramids = list(pool.map(_pyramid, frames))
        return sum(pool.map(partial(_solve, median=median), flows, pyramids, pyramids[1:]))


def _pyramid(frame: np.ndarray) -> Pyramid:
    images = [frame.astype(np.float32)]
    for shape in level_shapes(*frame.shape)[1:]:
        images.insert(0, np.empty(shape, np.float32))
        resize(images[0], images[1], 1 / SCALE_STEP, 1 / SCALE_STEP, 1.0)
    return images


def _solve(result: np.ndarray, firsts: Pyramid, seconds: Pyramid, median: bool) -> int:
    work, flow = 0, np.zeros((2, *firsts[0].shape), np.float32)
    with _borrowed_memory(*firsts[-1].shape) as memory:
        for level, (first, second) in enumerate(zip(firsts, seconds, strict=True)):
            if level:
                flow = _enlarged(flow, *first.shape)
            work += first.size * refine(flow, first, second, median, memory)
    result[..., 0], result[..., 1] = flow
    return work


def _enlarged(flow: np.ndarray, height: int, width: int) -> np.ndarray:
    larger = np.empty((2, height, width), np.float32)
    for target, source in zip(larger, flow, strict=True):
        resize(target, source, source.shape[0] / height, source.shape[1] / width, 1 / SCALE_STEP)
    return larger


@contextmanager
def _borrowed_memory(height: int, width: int) -> Iterator[Memory]:
    """Working memory is kept between calls, since the page faults of fresh memory are slow."""
    idle = _idle_memory(height, width)
    try:
        memory = idle.pop()
    except IndexError:
        memory = allocate(height, width)
    yield memory
    idle.append(memory)


@lru_cache(maxsize=1)
def _idle_memory(height: int, width: int) -> list[Memory]:
    return []
