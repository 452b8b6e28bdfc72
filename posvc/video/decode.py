"""Streaming a video's frames at chosen times. Only the chosen frames are converted."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from posvc.settings.video import FrameRequest
from posvc.video.container import open_video
from posvc.video.frame_folder import FrameFolder
from posvc.video.limits import blame
from posvc.video.pixels import Converter, Frame
from posvc.video.timeline import read_timeline, timed_frames

STAMP_ROUNDING = 0.001  # Matroska keeps whole milliseconds
NEARLY_HALF = 0.45  # of a period: the nearest frame, with no ties between the usual rates


def open_reader(
    path: Path, request: FrameRequest, threads: int = 1, folder_fps: float | None = None
) -> "VideoReader | FolderReader":
    with blame(path):
        if path.is_dir():
            return FolderReader(FrameFolder(path, folder_fps), request)
        return VideoReader(path, request, threads)


class VideoReader:
    """Each call of `at` decodes from the start, and holds only a few frames at a time."""

    def __init__(self, path: Path, request: FrameRequest, threads: int = 1) -> None:
        self.path = path
        self.request = request
        self._threads = threads
        self._timeline = read_timeline(path)
        self.seconds = self._timeline.seconds

    def at(self, times: Iterable[float]) -> Iterator[Frame]:
        """The frames on show at `times`, which must not fall: (H, W, 3) RGB or (H, W) grey."""
        timeline = self._timeline
        slack = _slack(self.request, timeline.period)
        with open_video(self.path) as file:
            file.stream.codec_context.thread_type = "AUTO"
            file.stream.codec_context.thread_count = self._threads
            timed = timed_frames(file, timeline.period, timeline.packets)
            _, shown = next(timed)
            convert = Converter(self.path, shown, file.pixel_aspect, self.request)
            coming, pixels = next(timed, None), None
            for time in times:
                while coming and coming[0] - timeline.origin <= time + slack:
                    shown, coming, pixels = coming[1], next(timed, None), None
                pixels = convert(shown) if pixels is None else pixels
                yield pixels


class FolderReader:
    """The same for a folder of numbered frames, of which only the chosen ones are read."""

    def __init__(self, folder: FrameFolder, request: FrameRequest) -> None:
        self._folder = folder
        self._request = request
        self.seconds = folder.seconds

    def at(self, times: Iterable[float]) -> Iterator[Frame]:
        folder = self._folder
        slack = _slack(self._request, 1 / folder.fps)
        with blame(folder.path):
            convert = Converter(folder.path, folder.frame(0), 1, self._request)
            indices = (min(int((time + slack) * folder.fps), folder.length - 1) for time in times)
            for index, repeats in groupby(indices):
                pixels = convert(folder.frame(index))
                yield from (pixels for _ in repeats)


def _slack(request: FrameRequest, period: float) -> float:
    """A frame counts as on show this long before its timestamp."""
    return NEARLY_HALF * min(1 / request.fps, period) if request.fps else STAMP_ROUNDING
