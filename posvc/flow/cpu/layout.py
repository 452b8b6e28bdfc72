"""How a pyramid level lies in memory.

The image is cut into eight vertical strips, one for each lane: with strips of `span` columns,
pixel x is lane x // span of cell x % span. A pixel's neighbours are then the same lane of the
neighbouring cells, so the stencil needs no shuffles or unaligned loads. A cell holds one vector
for each field, which makes a sweep one stream through memory.

Lanes past the image's right edge hold no flow and no gradient, and so never change.
"""

import numpy as np

from posvc.flow.cpu.compiling import inlined, kernel
from posvc.flow.cpu.simd import LANES, Vector, lane_numbers, maximum, minimum

# The state: the flow (u, v) and its duals.
U, V, PUX, PUY, PVX, PVY, STATE_CELL = range(0, 7 * LANES, LANES)
# The data term, linearised: the residual is REST + GX u + GY v, and GAIN is -1 / (theta |g|^2).
GX, GY, REST, GAIN, TERM_CELL = range(0, 5 * LANES, LANES)


@inlined
def span_of(width: int) -> int:
    return (width + LANES - 1) // LANES


@inlined
def state_at(y: int, cell: int, span: int) -> int:
    """Row -1 exists, and holds zeros. Cell `span` repeats the start of the next strip."""
    return ((y + 1) * (span + 1) + cell) * STATE_CELL


@inlined
def term_at(y: int, cell: int, span: int) -> int:
    return (y * span + cell) * TERM_CELL


@inlined
def columns_of(cell: int, span: int) -> Vector:
    return lane_numbers() * span + cell


@inlined
def left_of(limit: int, cell: int, span: int) -> Vector:
    """One in the lanes whose column is under `limit`, zero in the others."""
    return minimum(maximum(limit - columns_of(cell, span), 0), 1)


@kernel
def to_strips(cells: np.ndarray, start: int, pitch: int, step: int, image: np.ndarray) -> None:
    """Write `image` into cells that lie `step` apart, in rows that lie `pitch` apart."""
    height, width = image.shape
    span = span_of(width)
    for y in range(height):
        for strip in range(LANES):
            pixels, lanes = image[y, strip * span :], cells[start + y * pitch + strip :: step]
            for cell in range(min(span, len(pixels))):
                lanes[cell] = pixels[cell]


@kernel
def from_strips(cells: np.ndarray, start: int, pitch: int, step: int, image: np.ndarray) -> None:
    height, width = image.shape
    span = span_of(width)
    for y in range(height):
        for strip in range(LANES):
            pixels, lanes = image[y, strip * span :], cells[start + y * pitch + strip :: step]
            for cell in range(min(span, len(pixels))):
                pixels[cell] = lanes[cell]
