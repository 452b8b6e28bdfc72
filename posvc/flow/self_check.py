"""A GPU backend earns its use at each size of frame, by a trial against the CPU.

A backend has one plain way to run, and faster ones. The plain way must come close to the CPU, and
the others must give exactly its bits. So which of them a job takes never shows in a dataset.
"""

import warnings
from collections.abc import Callable

import numpy as np

from posvc.errors import Fallback, PosvcError
from posvc.flow.cpu import pairs
from posvc.flow.made_frames import moving_texture
from posvc.flow.parameters import SMALLEST_LEVEL

# Mean end-point error in px, in any pair. OpenCV's CUDA version warps and resizes in other ways.
TOLERANCE = {"triton": 0.1, "opencv-cuda": 0.4}
TRIAL_PAIRS = 4

Solve = Callable[[np.ndarray], np.ndarray]


class Trial:
    """It uses made frames, since a video's own first frames may well be black."""

    def __init__(self, backend: str, plain: Solve, height: int, width: int) -> None:
        """Raises if the plain way is wrong. No other backend may stand in for part of a dataset."""
        # Over just a few pixels, rounding alone moves the flow by whole pixels.
        shape = max(height, SMALLEST_LEVEL), max(width, SMALLEST_LEVEL)
        self._frames = moving_texture(TRIAL_PAIRS + 1, *shape)
        expected = on_cpu(self._frames)
        self._flows, fault = self._attempt(plain, expected, TOLERANCE[backend])
        if fault:
            raise PosvcError(
                f"The flow backend '{backend}' {fault} in a trial against the CPU, on frames of "
                f"{width}x{height}. Set flow.backend to cpu, or hide the GPU with an empty "
                "CUDA_VISIBLE_DEVICES. `posvc doctor --gpu` tries every backend."
            )

    def admits(self, name: str, faster: Solve) -> bool:
        _, fault = self._attempt(faster, self._flows, 0)
        if fault:
            warnings.warn(
                f"{name} {fault} in its trial, so flow goes without it.", Fallback, stacklevel=1
            )
        return not fault

    def _attempt(
        self, solve: Solve, expected: np.ndarray, tolerance: float
    ) -> tuple[np.ndarray, str | None]:
        try:
            flows = solve(self._frames)
        except Exception as failure:  # A compiler or a driver may raise anything.
            return expected, f"failed ({type(failure).__name__}: {failure})"
        error = worst_error(flows, expected)
        return flows, None if error <= tolerance else f"was {error:.2g} px off"


def on_cpu(frames: np.ndarray) -> np.ndarray:
    flows = np.empty((len(frames) - 1, *frames.shape[1:], 2), np.float32)
    pairs.fill(flows, frames, median=False, threads=1)
    return flows


def worst_error(flows: np.ndarray, expected: np.ndarray) -> float:
    """The largest of the pairs' mean end-point errors."""
    return float(np.linalg.norm(flows - expected, axis=-1).mean((1, 2)).max())
