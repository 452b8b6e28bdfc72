"""OpenCV's own TV-L1, on the CPU (the reference) and on CUDA."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import cv2
import numpy as np

from posvc.errors import PosvcError
from posvc.flow import parameters
from posvc.flow.self_check import Trial

SMALLEST_SIDE = 3
STREAMS = 4
SHARED_ARGUMENTS = {
    "tau": parameters.TAU,
    "lambda_": parameters.LAMBDA,
    "theta": parameters.THETA,
    "nscales": parameters.SCALES,
    "warps": parameters.WARPS,
    "epsilon": parameters.EPSILON,
    "scaleStep": parameters.SCALE_STEP,
    "gamma": 0.0,
    "useInitialFlow": False,
}
contrib: Any = cv2  # OpenCV's type stubs describe only the modules of the installed build.


def fill_on_cpu(flows: np.ndarray, frames: np.ndarray, median: bool, threads: int) -> None:
    _check_size(frames)

    def solve(pair: int) -> None:
        solver = contrib.optflow.DualTVL1OpticalFlow_create(
            **SHARED_ARGUMENTS,
            innnerIterations=parameters.INNER_ITERATIONS,  # OpenCV's spelling.
            outerIterations=parameters.OUTER_ITERATIONS,
            medianFiltering=parameters.MEDIAN_SIZE if median else 1,
        )
        flows[pair] = solver.calc(frames[pair], frames[pair + 1], None)

    with _single_threaded_opencv(), ThreadPoolExecutor(threads) as pool:
        list(pool.map(solve, range(len(flows))))


def flows_on_gpu(frames: np.ndarray) -> np.ndarray:
    _check_size(frames)
    return _in_streams(frames, trusted_streams(*frames.shape[1:]))


@cache
def trusted_streams(height: int, width: int) -> int:
    trial = Trial("opencv-cuda", partial(_in_streams, streams=1), height, width)
    name = f"OpenCV's TV-L1 in {STREAMS} CUDA streams"
    return STREAMS if trial.admits(name, partial(_in_streams, streams=STREAMS)) else 1


def _in_streams(frames: np.ndarray, streams: int) -> np.ndarray:
    """`calc` waits for its stream whenever it tests convergence, and a solver owns its buffers.
    So each pair in flight needs a thread, a stream and a solver."""
    flows = np.empty((len(frames) - 1, *frames.shape[1:], 2), np.float32)

    def solve(pairs: np.ndarray) -> None:
        solver = contrib.cuda.OpticalFlowDual_TVL1.create(
            **SHARED_ARGUMENTS, iterations=parameters.ITERATIONS
        )
        stream = cv2.cuda.Stream()
        first, second, flow = cv2.cuda.GpuMat(), cv2.cuda.GpuMat(), cv2.cuda.GpuMat()
        first.upload(frames[pairs[0]], stream)
        for pair in pairs:
            second.upload(frames[pair + 1], stream)
            flow = solver.calc(first, second, flow, stream)
            flow.download(stream, flows[pair])
            first, second = second, first
        stream.waitForCompletion()

    with ThreadPoolExecutor(streams) as pool:
        list(pool.map(solve, np.array_split(np.arange(len(flows)), min(streams, len(flows)))))
    return flows


def _check_size(frames: np.ndarray) -> None:
    """OpenCV checks this only in debug builds, and otherwise reads outside the image."""
    height, width = frames.shape[1:]
    if min(height, width) < SMALLEST_SIDE:
        raise PosvcError(
            f"Frames of {width}x{height} are too small for OpenCV's TV-L1, which needs "
            f"{SMALLEST_SIDE} pixels each way. Use the backend 'cpu'."
        )


@contextmanager
def _single_threaded_opencv() -> Iterator[None]:
    """A thread for each pair scales better than OpenCV's threads within a pair."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(before)
