"""Warp the second image by the flow, and linearise the data term there."""

import numpy as np

from posvc.flow.cpu.compiling import inlined, kernel
from posvc.flow.cpu.layout import (
    GAIN,
    GX,
    GY,
    REST,
    U,
    V,
    columns_of,
    left_of,
    span_of,
    state_at,
    term_at,
)
from posvc.flow.cpu.simd import (
    LANES,
    Vector,
    floor,
    fma,
    halves,
    lane,
    load,
    maximum,
    minimum,
    store,
    swap_halves,
)
from posvc.flow.parameters import CUBIC, FLAT, THETA

# A texel is (grey, gradient x, gradient y, unused), so the four taps of a row are two vectors.
TEXEL = 4
BORDER = 4  # Zeros around the image, wide enough for all taps of a point outside it.

# A row's scratch memory holds, for each cell, these vectors.
LEFT, TOP, X_WEIGHTS, Y_WEIGHTS, SAMPLES, SCRATCH_CELL = (n * LANES for n in (0, 1, 2, 6, 10, 13))


@kernel
def fill_texels(texels: np.ndarray, image: np.ndarray) -> None:
    """image (H, W) -> texels (H + 2 BORDER, W + 2 BORDER, TEXEL), flat, with centred gradients."""
    height, width = image.shape
    pitch, half = (width + 2 * BORDER) * TEXEL, np.float32(0.5)
    for at in range((height + 2 * BORDER) * pitch):
        texels[at] = 0
    for y in range(height):
        above, row, below = image[max(y - 1, 0)], image[y], image[min(y + 1, height - 1)]
        out = texels[(y + BORDER) * pitch + BORDER * TEXEL :]
        for x in range(width):
            out[x * TEXEL] = row[x]
            out[x * TEXEL + 1] = half * (row[min(x + 1, width - 1)] - row[max(x - 1, 0)])
            out[x * TEXEL + 2] = half * (below[x] - above[x])


@kernel
def linearise(
    terms: np.ndarray,
    state: np.ndarray,
    first: np.ndarray,
    texels: np.ndarray,
    scratch: np.ndarray,
    height: int,
    width: int,
) -> None:
    """Three short loops over each row, so that the processor overlaps many pixels in each."""
    span, pitch = span_of(width), (width + 2 * BORDER) * TEXEL
    for y in range(height):
        for cell in range(span):
            at, slot = state_at(y, cell, span), cell * SCRATCH_CELL
            x = columns_of(cell, span)
            _place_taps(scratch, slot + LEFT, slot + X_WEIGHTS, x + load(state, at + U), width)
            _place_taps(scratch, slot + TOP, slot + Y_WEIGHTS, y + load(state, at + V), height)
        for cell in range(span):
            for index in range(LANES):
                _sample(scratch, cell * SCRATCH_CELL + index, texels, pitch)
        for cell in range(span):
            at, term = state_at(y, cell, span), term_at(y, cell, span)
            samples, inside = cell * SCRATCH_CELL + SAMPLES, left_of(width, cell, span)
            difference = load(scratch, samples) - load(first, (y * span + cell) * LANES)
            gx = load(scratch, samples + LANES) * inside
            gy = load(scratch, samples + 2 * LANES) * inside
            rest = difference - fma(gx, load(state, at + U), gy * load(state, at + V))
            store(terms, term + GX, gx)
            store(terms, term + GY, gy)
            store(terms, term + REST, rest)
            store(terms, term + GAIN, (-1 / THETA) / maximum(fma(gx, gx, gy * gy), FLAT))


@inlined
def _place_taps(scratch: np.ndarray, start: int, weights: int, position: Vector, size: int) -> None:
    """Along one axis: the first of four texels around `position`, and their cubic weights."""
    whole = floor(position)
    store(scratch, start, minimum(maximum(whole + (BORDER - 1), 0), size + BORDER))
    t = position - whole
    s = 1 - t
    store(scratch, weights, CUBIC * t * s * s)
    store(scratch, weights + LANES, fma(fma(t, CUBIC + 2, -(CUBIC + 3)), t * t, 1))
    store(scratch, weights + 2 * LANES, fma(fma(s, CUBIC + 2, -(CUBIC + 3)), s * s, 1))
    store(scratch, weights + 3 * LANES, CUBIC * s * t * t)


@inlined
def _sample(scratch: np.ndarray, pixel: int, texels: np.ndarray, pitch: int) -> None:
    """One pixel's grey value and gradient, from 4x4 texels."""
    x, y = pixel + X_WEIGHTS, pixel + Y_WEIGHTS
    at = int(scratch[pixel + TOP]) * pitch + int(scratch[pixel + LEFT]) * TEXEL
    near, far = load(texels, at) * scratch[y], load(texels, at + LANES) * scratch[y]
    for tap in range(1, 4):
        at += pitch
        near = fma(load(texels, at), scratch[y + tap * LANES], near)
        far = fma(load(texels, at + LANES), scratch[y + tap * LANES], far)
    near = near * halves(scratch[x], scratch[x + LANES])
    both = fma(far, halves(scratch[x + 2 * LANES], scratch[x + 3 * LANES]), near)
    both = both + swap_halves(both, both)
    for channel in range(3):
        scratch[pixel + SAMPLES + channel * LANES] = lane(both, channel)
