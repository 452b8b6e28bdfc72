"""What a user hands over to be captioned: a file, a folder of numbered frames, or an array."""

import math
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
from av.video.frame import VideoFrame

from posvc.errors import PosvcError
from posvc.files import expand_home
from posvc.settings.video import FrameRequest
from posvc.video.decode import OnwardReader, open_reader
from posvc.video.frame_folder import DEFAULT_FPS, FrameFolder
from posvc.video.limits import BadVideo, check_duration, check_size
from posvc.video.readers import PictureReader, Reader
from posvc.video.spans import Span, check_span

Source = str | PathLike[str] | np.ndarray

ARRAY_NAME = "<frames>"


class Footage:
    """`fps` is the rate of a folder or an array. A file has its own."""

    def __init__(self, source: Source, fps: float | None = None) -> None:
        if fps is not None and not 0 < fps < math.inf:
            raise PosvcError(f"The rate of frames must be above 0, not {fps}.")
        self._fps = fps
        if isinstance(source, str | PathLike):
            self.name, self.path, self._array = str(source), expand_home(source), None
        else:
            self._array = FrameArray(np.asarray(source), fps)
            self.name, self.path = ARRAY_NAME, self._array.path

    @property
    def is_file(self) -> bool:
        return self._array is None and self.path.is_file()

    @property
    def seconds(self) -> float:
        return self._clock.seconds

    @property
    def delay(self) -> float:
        """What a player's clock shows at the first frame."""
        return self._clock.delay

    @cached_property
    def _clock(self) -> Reader:
        return self.reader(FrameRequest("grey", 16))

    def reader(self, request: FrameRequest, threads: int = 1) -> Reader:
        if self._array:
            return PictureReader(self._array, request)
        return OnwardReader(open_reader(self.path, request, threads, self._fps))

    def span(self, start: float | None, end: float | None) -> Span:
        """From `start`, or the beginning, to `end`, or the video's end if that comes first."""
        check_span(start, end)
        if (start or 0) >= self.seconds:
            raise BadVideo(
                f"{self.name} ends at {self.seconds:.2f} s, so nothing starts at {start:g} s. "
                "Give an earlier start."
            )
        return float(start or 0), float(min(end or math.inf, self.seconds))


class FrameArray(FrameFolder):
    """Pictures at a steady rate, as in a folder, but in memory."""

    def __init__(self, frames: np.ndarray, fps: float | None) -> None:
        if frames.dtype != np.uint8 or frames.ndim != 4 or frames.shape[3] != 3 or not frames.size:
            raise PosvcError(
                f"Cannot caption a {frames.dtype} array of shape {frames.shape}. Give a path, or "
                "RGB frames as one uint8 array of shape (frames, height, width, 3)."
            )
        self._frames = frames
        self.path, self.fps = Path(ARRAY_NAME), fps or DEFAULT_FPS
        self.length, height, width, _ = frames.shape
        self.seconds = self.length / self.fps
        check_size(self.path, width, height, 1)
        check_duration(self.path, self.seconds)

    def frame(self, index: int) -> VideoFrame:
        return VideoFrame.from_ndarray(np.ascontiguousarray(self._frames[index]), "rgb24")
