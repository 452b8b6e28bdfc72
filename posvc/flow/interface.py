"""One entry point for every flow backend."""

import os

import numpy as np

from posvc.errors import PosvcError
from posvc.flow.backends import resolve_backend


def tvl1(
    frames: np.ndarray, backend: str = "auto", median: bool = False, threads: int | None = None
) -> np.ndarray:
    """Flow between consecutive grey frames: uint8 (T, H, W) -> float32 (T-1, H, W, 2).

    The last axis is (x, y), in pixels. `median` turns on OpenCV's 5x5 median filter. The CPU
    backends share the pairs among `threads`, by default one for each core.
    """
    frames = _checked(frames)
    if threads is not None and threads < 1:
        raise PosvcError(f"threads is {threads}. Give 1 or more, or None to use every core.")
    backend = resolve_backend(backend, median)
    if len(frames) == 1:
        return np.empty((0, *frames.shape[1:], 2), np.float32)
    return _flows(frames, backend, bool(median), threads or usable_cores())


def _checked(frames: np.ndarray) -> np.ndarray:
    frames = np.asarray(frames)
    if frames.dtype != np.uint8 or frames.ndim != 3 or frames.size == 0:
        raise PosvcError(
            f"Cannot compute flow from a {frames.dtype} array of shape {frames.shape}. "
            "Give one or more grey frames as a uint8 array of shape (frames, height, width)."
        )
    return np.ascontiguousarray(frames)


def _flows(frames: np.ndarray, backend: str, median: bool, threads: int) -> np.ndarray:
    # Each backend brings a library that is slow to import, or not installed.
    if backend == "triton":
        from posvc.flow.gpu import tuning

        return tuning.flows(frames)
    if backend == "opencv-cuda":
        from posvc.flow import opencv

        return opencv.flows_on_gpu(frames)
    flows = np.empty((len(frames) - 1, *frames.shape[1:], 2), np.float32)
    if backend == "cpu":
        from posvc.flow.cpu import pairs

        pairs.fill(flows, frames, median, threads)
    else:
        from posvc.flow import opencv

        opencv.fill_on_cpu(flows, frames, median, threads)
    return flows


def usable_cores() -> int:
    """A scheduler or a container may grant far fewer cores than the machine has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
