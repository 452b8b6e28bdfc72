"""Bilinear resizing with OpenCV's pixel centres."""

import numpy as np

from posvc.flow.cpu.compiling import entry_point


@entry_point
def resize(
    target: np.ndarray, source: np.ndarray, y_step: float, x_step: float, gain: float
) -> None:
    """Fill `target` with `gain` times `source`, whose pixels are sampled the given steps apart."""
    height, width = source.shape
    lefts, shares = np.empty(target.shape[1], np.uint32), np.empty(target.shape[1], np.float32)
    for x in range(len(lefts)):
        position = min(max((x + 0.5) * x_step - 0.5, 0.0), width - 1.0)
        lefts[x], shares[x] = int(position), position - int(position)
    row = np.empty(width + 1, np.float32)
    row[width] = 0
    for y in range(len(target)):
        position = min(max((y + 0.5) * y_step - 0.5, 0.0), height - 1.0)
        top, bottom = int(position), min(int(position) + 1, height - 1)
        share = np.float32(position - top)
        for x in range(width):
            row[x] = (source[top, x] + share * (source[bottom, x] - source[top, x])) * np.float32(
                gain
            )
        for x in range(len(lefts)):
            left, right = row[lefts[x]], row[lefts[x] + np.uint32(1)]
            target[y, x] = left + shares[x] * (right - left)
