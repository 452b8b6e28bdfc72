"""Decoded frames as upright 8-bit arrays of one size, with square pixels."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from av.sidedata.sidedata import Type
from av.video.frame import VideoFrame
from av.video.reformatter import (
    ColorPrimaries,
    ColorRange,
    Colorspace,
    Interpolation,
    VideoReformatter,
)
from numpy.typing import NDArray

from posvc.settings.video import FrameRequest
from posvc.video.filters import filtered
from posvc.video.hdr import ICTCP, Picture, is_hdr, tone_map
from posvc.video.limits import BadVideo
from posvc.video.sampling import scaled_size

Frame = NDArray[np.uint8]
Plane = NDArray[np.float32]
ToRgb = Callable[[Plane, Plane, Plane], list[Plane]]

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

# Colour matrices by their numbers in ITU-T H.273.
BT709, UNSPECIFIED, RESERVED, YCGCO, BT2020, BT2020_CL, DERIVED, DERIVED_CL = (
    1,
    2,
    3,
    8,
    9,
    10,
    12,
    13,
)
FFMPEG_MATRICES = {0, BT709, UNSPECIFIED, 4, 5, 6, 7, BT2020}
LUMA_WEIGHTS = {
    BT709: (0.2126, 0.0722),
    5: (0.299, 0.114),
    6: (0.299, 0.114),
    BT2020: (0.2627, 0.0593),
}
# A matrix that is "derived from the primaries" is one of the named ones, for these primaries.
DERIVED_MATRICES: dict[tuple[int, int], int] = {
    (DERIVED, ColorPrimaries.BT709): BT709,
    (DERIVED, ColorPrimaries.BT2020): BT2020,
    (DERIVED_CL, ColorPrimaries.BT2020): BT2020_CL,
}
ALPHA, BETA = 1.0993, 0.0181  # of BT.2020's transfer function


class Crop(NamedTuple):
    """The margins of the coded picture that its container hides."""

    left: int = 0
    right: int = 0
    top: int = 0
    bottom: int = 0

    def size(self, width: int, height: int) -> tuple[int, int]:
        return width - self.left - self.right, height - self.top - self.bottom

    def of(self, frame: VideoFrame) -> VideoFrame:
        width, height = self.size(frame.width, frame.height)
        if not any(self) or min(width, height) < 1:
            return frame
        return filtered(frame, "crop", f"{width}:{height}:{self.left}:{self.top}:exact=1")


class Converter:
    """Takes size and orientation from a video's first frame, and holds later frames to them."""

    def __init__(
        self,
        path: Path,
        first: VideoFrame,
        request: FrameRequest,
        pixel_aspect: float = 1,
        crop: Crop | None = None,
    ) -> None:
        self._path, self._crop = path, crop or Crop()
        width, height = self._crop.size(first.width, first.height)
        self._width, self._height = scaled_size(width * pixel_aspect, height, request)
        self._format = PIXEL_FORMATS[request.colour]
        self._scaling = RATE_SCALING if request.fps else STILL_SCALING
        self._transposed, self._row_step, self._column_step = _orientation(first)
        self._reformatter = VideoReformatter()

    def __call__(self, frame: VideoFrame) -> Frame:
        frame = self._crop.of(frame)
        if frame.colorspace not in FFMPEG_MATRICES or is_hdr(frame):
            frame = self._from_rare_colours(frame)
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

    def _from_rare_colours(self, frame: VideoFrame) -> VideoFrame:
        """The same picture in a form that FFmpeg's scaler takes."""
        matrix = DERIVED_MATRICES.get((frame.colorspace, frame.color_primaries), frame.colorspace)
        if matrix == RESERVED or frame.format.is_rgb or len(frame.format.components) < 3:
            matrix = UNSPECIFIED
        if matrix in FFMPEG_MATRICES and not is_hdr(frame):
            frame.colorspace = matrix
            return frame
        if frame.format.is_rgb:
            scaled = frame.reformat(self._width, self._height, "rgb48le", threads=1)
            signal: Picture = scaled.to_ndarray() / 65535
        elif matrix in FFMPEG_MATRICES:  # FFmpeg's own way to 16-bit RGB is some levels off.
            weights = LUMA_WEIGHTS.get(matrix, LUMA_WEIGHTS[BT2020])
            signal = self._through(frame, partial(_ycbcr, *weights), chroma_levels=224)
        elif matrix == YCGCO:
            signal = self._through(frame, _ycgco, chroma_levels=219)
        elif matrix == ICTCP:
            signal = self._through(frame, lambda *planes: list(planes), chroma_levels=224)
        elif matrix == BT2020_CL and not is_hdr(frame):
            signal = self._through(frame, _constant_luminance, chroma_levels=224)
        else:
            raise BadVideo(
                f"{self._path} has a colour matrix that posvc cannot convert (number {matrix} in "
                "ITU-T H.273). Convert it to BT.709."
            )
        rgb = tone_map(signal, frame) if is_hdr(frame) else signal.clip(0, 1)
        return VideoFrame.from_ndarray(np.rint(255 * rgb).astype(np.uint8), "rgb24")

    def _through(self, frame: VideoFrame, to_rgb: ToRgb, chroma_levels: int) -> Picture:
        """FFmpeg scales the planes as they are, being told that the matrix stays the same."""
        full = frame.color_range == ColorRange.JPEG
        levels = ColorRange.JPEG if full else ColorRange.MPEG
        scaled = frame.reformat(
            self._width,
            self._height,
            "yuv444p16le",
            src_colorspace=Colorspace.ITU601,
            dst_colorspace=Colorspace.ITU601,
            src_color_range=levels,
            dst_color_range=levels,
            interpolation=self._scaling,
            threads=1,
        )
        luma, *chroma = np.moveaxis(scaled.to_ndarray().astype(np.float32) / 256, -1, 0)
        luma = luma / 255 if full else (luma - 16) / 219
        first, second = ((plane - 128) / (255 if full else chroma_levels) for plane in chroma)
        return np.stack(to_rgb(luma, first, second), -1)


def _ycbcr(of_red: float, of_blue: float, luma: Plane, cb: Plane, cr: Plane) -> list[Plane]:
    red, blue = luma + 2 * (1 - of_red) * cr, luma + 2 * (1 - of_blue) * cb
    return [red, (luma - of_red * red - of_blue * blue) / (1 - of_red - of_blue), blue]


def _ycgco(luma: Plane, green: Plane, orange: Plane) -> list[Plane]:
    return [luma - green + orange, luma + green, luma - green - orange]


def _constant_luminance(luma: Plane, cb: Plane, cr: Plane) -> list[Plane]:
    """BT.2020, table 4: luminance is summed in linear light, so green is found there."""
    blue = luma + cb * np.where(cb <= 0, 1.9404, 1.5816)
    red = luma + cr * np.where(cr <= 0, 1.7184, 0.9936)
    green = (_to_light(luma) - 0.2627 * _to_light(red) - 0.0593 * _to_light(blue)) / 0.6780
    return [red, _to_signal(green), blue]


def _to_light(signal: Plane) -> Plane:
    curve = ((signal.clip(0) + ALPHA - 1) / ALPHA) ** (1 / 0.45)
    return np.where(signal < 4.5 * BETA, signal / 4.5, curve)


def _to_signal(light: Plane) -> Plane:
    return np.where(light < BETA, 4.5 * light, ALPHA * light.clip(0) ** 0.45 - (ALPHA - 1))


def _orientation(frame: VideoFrame) -> tuple[bool, int, int]:
    """The display matrix shows (x, y) at (ax + cy, bx + dy): quarter turns and mirrors."""
    matrix = frame.side_data.get(Type.DISPLAYMATRIX)
    if matrix is None:
        return False, 1, 1
    a, b, _, c, d, *_ = np.frombuffer(bytes(matrix), np.int32).tolist()
    transposed = abs(b) > abs(a)
    down, across = (b, c) if transposed else (d, a)
    return transposed, -1 if down < 0 else 1, -1 if across < 0 else 1
