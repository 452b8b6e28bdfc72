"""How a pyramid level lies in memory.

The image is cut into eight vertical strips, one for each lane: in a strip of `span` columns,
pixel x is lane x // span of cell x % span. A pixel's neighbours are then the same lane of the
neighbouring cells, so the stencil needs no shuffles or unaligned loads. A cell holds one vector
for each field, which makes a sweep one stream through memory.

Lanes past the image's right edge hold zero in every field, and stay so.
"""

import numpy as np

from posvc.flow.cpu.compiling import inlined
from posvc.flow.cpu.simd import LANES

# The state: flow (u, v) and its duals. Row 0 is all zero: the duals above the image.
U, V, PUX, PUY, PVX, PVY, STATE_CELL = range(0, 7 * LANES, LANES)
# The data term, linearised: the residual is REST + GX u + GY v, and GAIN is -1 / (theta |g|^2).
GX, GY, REST, GAIN, TERM_CELL = range(0, 5 * LANES, LANES)

CACHE_LINE = 64


@inlined
def state_row(y: int, span: int) -> int:
    return (y + 1) * span * STATE_CELL


@inlined
def term_row(y: int, span: int) -> int:
    return y * span * TERM_CELL


def aligned_empty(size: int) -> np.ndarray:
    """Float32 memory in which no vector straddles two cache lines."""
    raw = np.empty(size + CACHE_LINE // 4, np.float32)
    start = -raw.ctypes.data % CACHE_LINE // 4
    return raw[start : start + size]
