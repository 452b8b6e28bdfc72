"""Frame i is the picture on screen at i / fps, as FFmpeg's `fps` filter has it.

The filter is fed the pictures' true times, so it shares no demuxing or decoding with posvc.
"""

from fractions import Fraction
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.video.films import cards, codec_options, decode, encode, numbers, remux

REORDERING = {"libx264": (0, 2, 3), "libx265": (0, 3), "mpeg4": (0, 2), "mpeg2video": (0, 2)}
CODECS = {
    "mp4": ("libx264", "libx265", "mpeg4", "libvpx-vp9"),
    "mov": ("libx264", "mpeg2video"),
    "mkv": ("libx264", "libx265", "mpeg4", "ffv1"),
    "webm": ("libvpx", "libvpx-vp9"),
    "avi": ("libx264", "mpeg4"),
    "ts": ("libx264", "mpeg2video"),
    "flv": ("libx264", "flv"),
    "wmv": ("wmv2",),
    "ogv": ("libvpx",),
    "mpg": ("mpeg2video", "libx264"),
    "mxf": ("mpeg2video",),
}
# MXF has one rate, and MPEG-PS and Ogg stamp only one of the frames that share a packet or page.
NO_PAUSES = ("mxf", "mpg", "ogv")
NO_OFFSET = ("mxf", "avi")
PAL, NTSC = Fraction(25), Fraction(30000, 1001)


def fps_filter(ticks, rate, fps, rounding):
    """The number of the picture in each output frame. Picture n appears at `ticks[n] / rate`."""
    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add_buffer(width=2, height=2, format="gray", time_base=1 / rate),
        graph.add("fps", f"fps={fps}:round={rounding}"),
        graph.add("buffersink"),
    ).configure()
    for number, tick in enumerate(ticks):
        frame = av.VideoFrame.from_ndarray(np.full((2, 2), number, np.uint8), "gray")
        frame.pts, frame.duration, frame.time_base = tick - ticks[0], 1, 1 / rate
        graph.push(frame)
    graph.push(None)
    shown = []
    while True:
        try:
            shown.append(int(graph.pull().to_ndarray()[0, 0]))
        except av.EOFError:
            return shown


def assert_on_screen(path, ticks, rate, fps):
    """Between two frames' times, posvc may take the nearer one, as the filter does by default."""
    ours = numbers(decode(path, fps=float(fps), short_side=32))
    on_screen, nearest = (fps_filter(ticks, rate, fps, rounding) for rounding in ("up", "near"))
    exact_length = (ticks[-1] + 1 - ticks[0]) / rate * fps
    assert abs(len(ours) - max(1, exact_length)) <= 0.5 + 0.002 * fps
    # A single dropped frame is no pause, and lengthens the mean period.
    lead = (1 if 2 in np.diff(ticks) else Fraction(1, 2)) / rate
    if fps == rate:
        assert ours == on_screen == nearest
    for index, (earliest, number, latest) in enumerate(zip(on_screen, ours, nearest, strict=False)):
        assert earliest <= number <= latest
        assert (ticks[number] - ticks[0]) / rate - Fraction(index) / fps < lead


@st.composite
def films(draw, suffix):
    codec = draw(st.sampled_from(CODECS[suffix]))
    b_frames = draw(st.sampled_from(REORDERING.get(codec, (0,))))
    rate = PAL if suffix == "mxf" else draw(st.sampled_from([PAL, NTSC, Fraction(50)]))
    steps = [1] * draw(st.integers(7, 23))
    # AVI keeps only the times of decoding, which end two frames before those of showing.
    places = st.integers(0, len(steps) - (3 if suffix == "avi" else 1))
    # MPEG-4 counts the ticks around a B-frame in 16 bits, and NTSC has 1,001 to a frame.
    pauses = [2, 3, 10, 30] if (codec, rate) == ("mpeg4", NTSC) else [2, 3, 10, 60, 120]
    for place in [] if suffix in NO_PAUSES else draw(st.lists(places, max_size=2)):
        steps[place] = draw(st.sampled_from(pauses))
    # MPEG's clock wraps round at 2 ** 33 / 90,000 seconds.
    starts = [0] if suffix in NO_OFFSET else [0, 1, 77, 90_000, int(rate * 2**33 / 90_000) - 5]
    return codec, b_frames, rate, list(accumulate(steps, initial=draw(st.sampled_from(starts))))


@pytest.mark.parametrize("suffix", CODECS)
@settings(max_examples=settings.default.max_examples // 4)  # for each container
@given(data=st.data())
def test_any_container_codec_pause_and_start(suffix, data):
    codec, b_frames, rate, ticks = data.draw(films(suffix))
    with TemporaryDirectory() as folder:
        path = encode(
            Path(folder, f"a.{suffix}"),
            cards(len(ticks), 32, 32),
            codec,
            fps=rate,
            ticks=ticks,
            codec_options=codec_options(codec, b_frames),
        )
        for fps in (rate, data.draw(st.sampled_from([2, 10, 24, 60]))):
            assert_on_screen(path, ticks, rate, fps)


def test_unstamped_frames_while_mpegs_clock_wraps_round(tmp_path):
    ticks = [25 * 2**33 // 90_000 - 5 + number for number in range(8)]
    path = encode(tmp_path / "a.mpg", cards(8), fps=25, ticks=ticks)
    assert_on_screen(path, ticks, PAL, PAL)


def test_a_dropped_frame_among_the_last_b_frames(tmp_path):
    ticks, options = [*range(13), 14, 15], codec_options("mpeg4", 2)
    path = encode(
        tmp_path / "a.mp4", cards(15), "mpeg4", fps=25, ticks=ticks, codec_options=options
    )
    assert_on_screen(path, ticks, PAL, PAL)


@pytest.mark.parametrize("lost", [1, 5])
@pytest.mark.parametrize(
    ("suffix", "codec", "b_frames"),
    [
        (suffix, codec, b_frames)
        for suffix in ("mp4", "mkv", "webm", "avi", "ts", "flv", "mpg")
        for codec in CODECS[suffix]
        for b_frames in REORDERING.get(codec, (0,))[:2]
    ],
)
def test_a_cut_between_keyframes_starts_at_the_next_one(tmp_path, suffix, codec, b_frames, lost):
    options = codec_options(codec, b_frames, keyframes=9)
    # Matroska and MPEG-PS lack times of decoding, without which packets cannot be written again.
    source = tmp_path / ("a." + {"mkv": "mp4", "mpg": "ts"}.get(suffix, suffix))
    uncut = encode(source, cards(24, 32, 32), codec, fps=25, codec_options=options)
    cut = remux(uncut, tmp_path / f"cut.{suffix}", skip=lost)
    assert numbers(decode(cut, fps=25, short_side=32)) == list(range(9, 24))
