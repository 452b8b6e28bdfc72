"""Small videos whose every frame says which way is up and which frame it is."""

from fractions import Fraction
from itertools import cycle

import av
import numpy as np
from PIL import Image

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


def shots(lengths, fps):
    """Plain red, green and blue by turns, each for so many seconds."""
    colours = zip(lengths, cycle([RED, GREEN, BLUE]))
    return [
        np.full((64, 96, 3), rgb, np.uint8) for s, rgb in colours for _ in range(round(s * fps))
    ]


def encode(
    path,
    pictures,
    codec="libx264",
    pixels="yuv420p",
    fps=10,
    milliseconds=None,
    ticks=None,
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
            elif ticks:
                frame.pts, frame.time_base = ticks[index], 1 / Fraction(fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def codec_options(codec, b_frames, keyframes=12):
    if codec in ("libx264", "libx265"):
        common = f"bframes={b_frames}:b-adapt=0:keyint={keyframes}:scenecut=0"
        quiet = ":log-level=none:pools=none:frame-threads=1" if codec == "libx265" else ""
        return {f"{codec[3:]}-params": common + quiet, "crf": "10", "preset": "ultrafast"}
    if codec.startswith("libvpx"):
        return {"crf": "4", "b": "2M", "g": str(keyframes), "deadline": "realtime"}
    return {"bf": str(b_frames), "qmax": "2", "g": str(keyframes), "sc_threshold": "1000000000"}


def with_sound(path, codec, sound_codec, picture, sound, **container_arguments):
    """Cards at 25 fps and faint noise, each from one time in seconds to another."""
    with av.open(path if hasattr(path, "write") else str(path), "w", **container_arguments) as file:
        video = file.add_stream(codec, 25, codec_options(codec, 0), width=96, height=64)
        audio = file.add_stream(sound_codec, 48000, layout="stereo", bit_rate=64000)
        noise = np.random.default_rng(0).integers(-1, 3, (1, 2 * 1920), np.int16)
        for tick in range(round(25 * max(picture[1], sound[1]))):
            if picture[0] <= tick / 25 < picture[1]:
                frame = av.VideoFrame.from_ndarray(card(tick - round(25 * picture[0])))
                frame.pts, frame.time_base = tick, Fraction(1, 25)
                file.mux(video.encode(frame))
            if sound[0] <= tick / 25 < sound[1]:
                samples = av.AudioFrame.from_ndarray(noise, "s16", "stereo")
                samples.sample_rate, samples.time_base = 48000, Fraction(1, 48000)
                samples.pts = 1920 * tick
                file.mux(audio.encode(samples))
        file.mux(video.encode(None) + audio.encode(None))
    return path


def remux(source, path, skip):
    """A stream copy that leaves out the first `skip` packets."""
    with av.open(str(source)) as old, av.open(str(path), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in [packet for packet in old.demux(video=0) if packet.size][skip:]:
            packet.stream = stream
            new.mux(packet)
    return path


def save(folder, pictures, pattern="img_{:05}.png", labels=None):
    folder.mkdir(exist_ok=True)
    for label, picture in zip(labels or range(len(pictures)), pictures, strict=True):
        Image.fromarray(picture).save(folder / pattern.format(label))
    return folder


def animate(path, pictures, milliseconds=100):
    first, *rest = map(Image.fromarray, pictures)
    first.save(
        path,
        "WEBP",
        save_all=True,
        append_images=rest,
        duration=milliseconds,
        lossless=True,
        method=0,
    )
    return path


def whole(path):
    return Video(path.stem, path, (Segment(path.stem),))


def decode(path, fps=10, count=None, colour="rgb", short_side=64, threads=1):
    request = FrameRequest(colour, short_side, fps=None if count else fps, count=count)
    track = DecodedTrack(whole(path), request, threads)
    return list(track.read(range(track.length)))
