"""A video's frames at chosen times, whatever holds them, from a decoder that is free to crash."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from posvc.settings.video import FrameRequest
from posvc.video import isolation
from posvc.video.pixels import Frame
from posvc.video.readers import Reader, reader_of


def open_reader(
    path: Path, request: FrameRequest, threads: int = 1, folder_fps: float | None = None
) -> "VideoReader":
    return VideoReader(path, isolation.call(path, reader_of, request, threads, folder_fps))


class VideoReader:
    """Each call of `at` decodes from the start, and holds only a few frames at a time."""

    def __init__(self, path: Path, reader: Reader) -> None:
        self.path, self._reader = path, reader
        self.seconds, self.delay = reader.seconds, reader.delay

    def at(self, times: Iterable[float]) -> Iterator[Frame]:
        with isolation.isolated(self.path, _NewFrames(self._reader)) as frame_at:
            for time in times:
                if (new := frame_at(time)) is not None:
                    shown = new
                yield shown


class OnwardReader:
    """Goes on decoding where the last call stopped, so that consecutive spans take one pass."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.seconds, self.delay = reader.seconds, reader.delay
        self._asked: deque[float] = deque()
        self._frames: Iterator[Frame] | None = None
        self._reached = 0.0

    def at(self, times: Iterable[float]) -> Iterator[Frame]:
        for time in times:
            frames, self._frames = self._frames, None  # A failure ends the pass.
            if frames is None or time < self._reached:
                self._asked = deque()
                frames = self._reader.at(iter(self._asked.popleft, None))
            self._asked.append(time)
            frame = next(frames)
            self._frames, self._reached = frames, time
            yield frame


class _NewFrames:
    """The worker's side. A frame that is still on show is not sent again."""

    def __init__(self, reader: Reader) -> None:
        self._reader = OnwardReader(reader)
        self._sent: Frame | None = None

    def __call__(self, time: float) -> Frame | None:
        before, (self._sent,) = self._sent, self._reader.at([time])
        return None if self._sent is before else self._sent
