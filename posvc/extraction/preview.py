"""A small silent copy of a clip that browsers play, whatever its own file holds."""

import io
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import av
from av.video.reformatter import ColorRange, Colorspace

from posvc.datasets.clips import Segment
from posvc.settings.video import FrameRequest
from posvc.store.frames import Frame
from posvc.video.decode import open_reader
from posvc.video.limits import BadVideo
from posvc.video.sampling import stretch

SHORT_SIDE, FPS, LONGEST_SECONDS = 160, 10, 12
BITS_PER_SECOND = 60_000  # the encoder's ceiling; a plain scene takes fewer
# VP9, since builds of Chromium and Firefox for Linux may lack H.264.
ENCODER_OPTIONS = {"crf": "36", "deadline": "good", "cpu-used": "5", "threads": "1"}


def encode_preview(path: Path, segment: Segment, folder_fps: float | None) -> tuple[bytes, float]:
    """WebM, and how many times too fast it plays: a long clip is sped up, never cut short."""
    request = FrameRequest("rgb", SHORT_SIDE, count=FPS * LONGEST_SECONDS)
    reader = open_reader(path, request, folder_fps=folder_fps)
    start, end = stretch(segment, reader.seconds)
    if start == reader.seconds:
        raise BadVideo(f"{path} ends before the clip {segment.clip} starts. Correct the start.")
    speed = max(1, (end - start) / LONGEST_SECONDS)
    count = max(1, round((end - start) / speed * FPS))
    times = (start + (index + 0.5) * (end - start) / count for index in range(count))
    return _webm(reader.at(times)), speed


def _webm(frames: Iterator[Frame]) -> bytes:
    first, buffer = next(frames), io.BytesIO()
    with av.open(buffer, "w", format="webm") as container:
        stream = container.add_stream("libvpx-vp9", FPS, ENCODER_OPTIONS)
        assert isinstance(stream, av.VideoStream)
        stream.height, stream.width = (side + side % 2 for side in first.shape[:2])
        stream.pix_fmt, stream.bit_rate = "yuv420p", BITS_PER_SECOND
        # What the conversion from RGB gives. Without these, each browser makes its own guess.
        stream.codec_context.colorspace = Colorspace.ITU601
        stream.codec_context.color_range = ColorRange.MPEG
        for pixels in chain([first], frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
    return buffer.getvalue()
