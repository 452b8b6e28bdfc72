"""Optical flow in 8 bits over [-20, 20] pixels."""

import numpy as np
from numpy.typing import NDArray

FLOW_BOUND = 20.0
# 127 levels on each side of 128, so that standing still is exact and both directions are alike.
ZERO = 128
LEVELS_PER_PIXEL = 127 / FLOW_BOUND


def encode_flow(flow: NDArray[np.float32]) -> NDArray[np.uint8]:
    levels = np.rint(np.clip(flow, -FLOW_BOUND, FLOW_BOUND) * LEVELS_PER_PIXEL)
    return (levels + ZERO).astype(np.uint8)


def decode_flow(levels: NDArray[np.uint8]) -> NDArray[np.float32]:
    return (levels.astype(np.float32) - ZERO) / np.float32(LEVELS_PER_PIXEL)
