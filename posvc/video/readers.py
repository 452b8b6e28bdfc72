"""Streaming a video's frames at chosen times. Only the chosen frames are converted.

This runs in the caller's process. `posvc.video.decode` runs it where a crash does no harm.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Protocol

from posvc.datasets.videos import is_animation
from posvc.settings.video import FrameRequest
from posvc.video.animation import Animation
from posvc.video.container import open_video
from posvc.video.frame_folder import FrameFolder
from posvc.video.limits import blame
from posvc.video.pixels import Converter, Frame
from posvc.video.timeline import read_timeline, timed_frames

STAMP_ROUNDING = 0.001  # Matroska keeps whole milliseconds
NEARLY_HALF = 0.45  # of a period: the nearest frame, with no ties between the usual rates


class Reader(Protocol):
    seconds: float
    delay: float  # what a player's clock shows at the first frame, which is our time 0

    def at(self, times: Iterable[float]) -> Iterator[Frame]:
        """The frames on show at `times`, which must not fall: (H, W, 3) RGB or (H, W) grey.

        One array is repeated for as long as its frame is on show.
        """


def reader_of(path: Path, request: FrameRequest, threads: int, folder_fps: float | None) -> Reader:
    if pictures := open_pictures(path, folder_fps):
        return PictureReader(pictures, request)
    return FileReader(path, request, threads)


def open_pictures(path: Path, folder_fps: float | None) -> FrameFolder | Animation | None:
    """None for a video that FFmpeg decodes."""
    if path.is_dir():
        return FrameFolder(path, folder_fps)
    return Animation(path) if is_animation(path) else None


class FileReader:
    def __init__(self, path: Path, request: FrameRequest, threads: int) -> None:
        self._path, self._request, self._threads = path, request, threads
        self._timeline = read_timeline(path)
        self.seconds, self.delay = self._timeline.seconds, self._timeline.delay

    def at(self, times: Iterable[float]) -> Iterator[Frame]:
        timeline = self._timeline
        slack = _slack(self._request, timeline.period)
        with open_video(self._path) as file:
            file.stream.codec_context.thread_type = "AUTO"
            file.stream.codec_context.thread_count = self._threads
            timed = timed_frames(file, timeline.period, timeline.packets)
            _, shown = next(timed)
            convert = Converter(self._path, shown, self._request, file.pixel_aspect, file.crop)
            coming, pixels = next(timed, None), None
            for time in times:
                while coming and coming[0] - timeline.origin <= time + slack:
                    shown, coming, pixels = coming[1], next(timed, None), None
                pixels = convert(shown) if pixels is None else pixels
                yield pixels


class PictureReader:
    def __init__(self, pictures: FrameFolder | Animation, request: FrameRequest) -> None:
        self._pictures, self._request = pictures, request
        self.seconds, self.delay = pictures.seconds, 0.0

    def at(self, times: Iterable[float]) -> Iterator[Frame]:
        pictures = self._pictures
        slack = _slack(self._request, pictures.period)
        with blame(pictures.path):
            convert = Converter(pictures.path, pictures.frame(0), self._request)
            for index, repeats in groupby(pictures.index(time + slack) for time in times):
                pixels = convert(pictures.frame(index))
                yield from (pixels for _ in repeats)


def _slack(request: FrameRequest, period: float) -> float:
    """A frame counts as on show this long before its timestamp."""
    return NEARLY_HALF * min(1 / request.fps, period) if request.fps else STAMP_ROUNDING
