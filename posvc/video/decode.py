"""Streaming a video's frames at chosen times. Only the chosen frames are converted."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.frame import VideoFrame
from av.video.stream import VideoStream
from numpy.typing import NDArray

from posvc.settings.video import FrameRequest
from posvc.video.container import open_video, pixel_aspect
from posvc.video.limits import BadVideo, check_size
from posvc.video.pixels import Converter
from posvc.video.timeline import MAX_REORDER, read_timeline, repair_times

Frame = NDArray[np.uint8]

STAMP_ROUNDING = 0.001  # Matroska keeps whole milliseconds
NEARLY_HALF = 0.45  # of a period: the nearest frame, with no ties between the usual rates
MAX_DAMAGED = 0.05  # share of the packets; players pass over a few, and so do we


class VideoReader:
    """Each call of `at` decodes from the start, in memory that does not grow with the video."""

    def __init__(self, path: Path, request: FrameRequest, threads: int = 1) -> None:
        self.path = path
        self.request = request
        self._threads = threads
        self._timeline = read_timeline(path)
        self.seconds = self._timeline.seconds
        self._slack = STAMP_ROUNDING
        if request.fps:
            self._slack = NEARLY_HALF * min(1 / request.fps, self._timeline.mean_period)

    def at(self, times: Iterable[float]) -> Iterator[Frame]:
        """The frames on show at `times`, which must not fall: (H, W, 3) RGB or (H, W) grey."""
        with open_video(self.path) as (container, stream):
            timed = self._timed_frames(container, stream)
            origin, shown = next(timed)
            convert = Converter(shown, pixel_aspect(stream), self.request)
            coming, pixels = next(timed, None), None
            for time in times:
                while coming and coming[0] - origin <= time + self._slack:
                    shown, coming, pixels = coming[1], next(timed, None), None
                pixels = convert(shown) if pixels is None else pixels
                yield pixels

    def _timed_frames(
        self, container: InputContainer, stream: VideoStream
    ) -> Iterator[tuple[float, VideoFrame]]:
        stream.codec_context.thread_type = "AUTO"
        stream.codec_context.thread_count = self._threads
        depth = MAX_REORDER if stream.codec_context.has_b_frames else 0
        return repair_times(self._decode(container, stream), self._timeline.mean_period, depth)

    def _decode(self, container: InputContainer, stream: VideoStream) -> Iterator[VideoFrame]:
        decoded = damaged = 0
        for packet in container.demux(stream):
            try:
                frames = packet.decode()
            except av.InvalidDataError:
                frames, damaged = [], damaged + 1
            if damaged > MAX_DAMAGED * self._timeline.packets:
                raise BadVideo(f"{self.path} is damaged: too much fails to decode. Get a new copy.")
            for frame in frames:
                check_size(self.path, frame.width, frame.height, pixel_aspect(stream))
                decoded += 1
                yield frame
        if not decoded:
            raise BadVideo(f"{self.path} has no frame that decodes. Get a new copy.")
