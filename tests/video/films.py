"""Small videos whose every frame says which way is up and which frame it is."""

from fractions import Fraction

import av
import numpy as np

from posvc.datasets.clips import Segment, Video
from posvc.extraction.tracks import DecodedTrack
from posvc.settings.video import FrameRequest

RED, GREEN, BLUE = (200, 30, 30), (30, 200, 30), (30, 30, 200)
STEP = 10  # grey levels from one frame to the next


def card(number, width=96, height=64):
    """Red, green and blue quarters, and at the bottom right a grey that gives the number."""
    picture = np.empty((height, width, 3), np.uint8)
    picture[: height // 2, : width // 2] = RED
    picture[: height // 2, width // 2 :] = GREEN
    picture[height // 2 :, : width // 2] = BLUE
    picture[height // 2 :, width // 2 :] = STEP * (number % 24 + 1)
    return picture


def cards(count=20, width=96, height=64):
    return [card(number, width, height) for number in range(count)]


def quarters(picture):
    height, width = picture.shape[:2]
    rows, columns = (height // 4, 3 * height // 4), (width // 4, 3 * width // 4)
    return np.array([picture[row, column] for row in rows for column in columns], float)


def numbers(pictures):
    return [round(quarters(picture)[3].mean() / STEP) - 1 for picture in pictures]


def sliding(count, width=96, height=64, step=2):
    """A smooth random texture that moves right by `step` pixels a frame."""
    coarse = np.random.default_rng(0).integers(0, 256, (height // 8, 64, 3), np.uint8)
    texture = av.VideoFrame.from_ndarray(coarse).reformat(512, height).to_ndarray()
    return [np.roll(texture, step * n, axis=1)[:, :width].copy() for n in range(count)]


def encode(
    path,
    pictures,
    codec="libx264",
    pixels="yuv420p",
    fps=10,
    milliseconds=None,
    prepare=lambda stream: None,
    codec_options=None,
    **container_arguments,
):
    path.parent.mkdir(parents=True, exist_ok=True)
    quality = {"libx264": {"crf": "10"}, "libvpx-vp9": {"crf": "10", "deadline": "realtime"}}
    with av.open(str(path), "w", **container_arguments) as container:
        stream = container.add_stream(codec, fps, quality.get(codec, {}) | (codec_options or {}))
        stream.height, stream.width = pictures[0].shape[:2]
        stream.pix_fmt = pixels
        stream.codec_context.thread_count = 1
        if milliseconds:
            stream.codec_context.time_base = Fraction(1, 1000)
        prepare(stream)
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            if milliseconds:
                frame.pts, frame.time_base = milliseconds[index], Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def whole(path):
    return Video(path.stem, path, (Segment(path.stem),))


def decode(path, fps=10, count=None, colour="rgb", short_side=64, threads=1):
    request = FrameRequest(colour, short_side, fps=None if count else fps, count=count)
    track = DecodedTrack(whole(path), request, threads)
    return list(track.read(range(track.length)))
