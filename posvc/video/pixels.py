"""Decoded frames as upright 8-bit arrays of one size, with square pixels."""

import numpy as np
from av.sidedata.sidedata import Type
from av.video.frame import VideoFrame
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter
from numpy.typing import NDArray

from posvc.settings.video import FrameRequest
from posvc.video.sampling import scaled_size

PIXEL_FORMATS = {"rgb": "rgb24", "grey": "gray"}
# FFmpeg's default, so that stills have the very pixels that OpenCV and most extractors see.
STILL_SCALING = Interpolation.BICUBIC
# Bilinear is I3D's convention. Flow is sensitive to rounding, so that is the same on every CPU.
RATE_SCALING = (
    Interpolation.BILINEAR
    | Interpolation.ACCURATE_RND
    | Interpolation.FULL_CHR_H_INT
    | Interpolation.BITEXACT
)


class Converter:
    """Takes size and orientation from a video's first frame, and holds later frames to them."""

    def __init__(self, first: VideoFrame, pixel_aspect: float, request: FrameRequest) -> None:
        self._width, self._height = scaled_size(first.width * pixel_aspect, first.height, request)
        self._format = PIXEL_FORMATS[request.colour]
        self._scaling = RATE_SCALING if request.fps else STILL_SCALING
        self._transposed, self._row_step, self._column_step = _orientation(first)
        self._reformatter = VideoReformatter()

    def __call__(self, frame: VideoFrame) -> NDArray[np.uint8]:
        pixels = self._reformatter.reformat(
            frame,
            self._width,
            self._height,
            self._format,
            interpolation=self._scaling,
            dst_color_range=ColorRange.JPEG,
            threads=1,
        ).to_ndarray()
        if self._transposed:
            pixels = pixels.swapaxes(0, 1)
        return np.ascontiguousarray(pixels[:: self._row_step, :: self._column_step], np.uint8)


def _orientation(frame: VideoFrame) -> tuple[bool, int, int]:
    """The display matrix shows (x, y) at (ax + cy, bx + dy): quarter turns and mirrors."""
    matrix = frame.side_data.get(Type.DISPLAYMATRIX)
    if matrix is None:
        return False, 1, 1
    a, b, _, c, d, *_ = np.frombuffer(bytes(matrix), np.int32).tolist()
    transposed = abs(b) > abs(a)
    down, across = (b, c) if transposed else (d, a)
    return transposed, -1 if down < 0 else 1, -1 if across < 0 else 1
