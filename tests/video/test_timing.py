import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posvc.datasets.clips import Segment
from posvc.settings.video import FrameRequest
from posvc.video.pixels import Converter
from posvc.video.sampling import clip_indices, track_times
from tests.video.films import cards, codec_options, decode, encode, numbers, remux

needs_opencv_video = pytest.mark.skipif(
    not hasattr(cv2, "VideoCapture"), reason="the build of `make opencv-cuda` reads no video"
)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize(
    ("source", "wanted", "expected"),
    [
        (30, 30, list(range(12))),
        (30, 15, [0, 2, 4, 6, 8, 10]),
        (30, 25, [0, 1, 2, 4, 5, 6, 7, 8, 10, 11]),
        (12, 24, [n for n in range(12) for _ in range(2)]),
    ],
)
def test_resampling_by_time(tmp_path, suffix, source, wanted, expected):
    path = encode(tmp_path / f"a.{suffix}", cards(12), fps=source)
    assert numbers(decode(path, fps=wanted)) == expected


@pytest.mark.parametrize(("suffix", "b_frames"), [("mp4", 0), ("mkv", 0), ("mkv", 3)])
def test_a_recording_that_ends_on_a_still_screen(tmp_path, suffix, b_frames):
    source = encode(tmp_path / "a.mp4", cards(9), codec_options=codec_options("libx264", b_frames))
    with av.open(str(source)) as old, av.open(str(tmp_path / f"held.{suffix}"), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        packets = [packet for packet in old.demux() if packet.size]
        max(packets, key=lambda packet: packet.pts).duration *= 20
        for packet in packets:
            packet.stream = stream
            new.mux(packet)
    assert numbers(decode(tmp_path / f"held.{suffix}")) == [*range(8)] + [8] * 20


@pytest.mark.parametrize(("codec", "b_frames"), [("libx264", 0), ("libx264", 3), ("mpeg4", 2)])
def test_an_avi_whose_frames_last_for_many_ticks(tmp_path, codec, b_frames):
    """A stream copy into AVI gives it 600 ticks a second, and empty chunks between the frames."""
    options = codec_options(codec, b_frames)
    source = encode(tmp_path / "a.ts", cards(), codec, fps=25, codec_options=options)
    assert numbers(decode(remux(source, tmp_path / "a.avi", skip=0), fps=25)) == list(range(20))


@needs_opencv_video
def test_real_clip_with_timestamps_out_of_order(data):
    path = data / "msvd/videos/jbzaMtPYtl8_48_58.avi"
    with av.open(str(path)) as container:
        stamps = [frame.pts for frame, _ in zip(container.decode(video=0), range(5), strict=False)]
    assert stamps == [1, 3, 2, 5, 4]

    ours = np.array(decode(path, fps=30000 / 1001, colour="grey", short_side=44), float)
    capture, reference = cv2.VideoCapture(str(path)), []
    while (frame := capture.read()[1]) is not None:
        grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
        reference.append(cv2.resize(grey, (80, 44), interpolation=cv2.INTER_AREA))
    assert len(ours) == len(reference) == 300
    # Each frame moves on from the one before just as OpenCV's does.
    steps, reference_steps = np.diff(ours, axis=0), np.diff(np.array(reference, float), axis=0)
    assert np.corrcoef(steps.ravel(), reference_steps.ravel())[0, 1] > 0.9
    assert np.abs(steps).sum((1, 2)).min() > 0


@needs_opencv_video
def test_stills_of_a_real_clip_are_opencvs_frames(data):
    path = data / "msvd/videos/j2Dhf-xFUxU_13_20.avi"
    capture = cv2.VideoCapture(str(path))
    frames = [capture.read()[1][..., ::-1] for _ in range(106)]
    expected = [frames[index] for index in (13, 39, 66, 92)]
    np.testing.assert_allclose(decode(path, count=4, short_side=256), expected, atol=1)


def test_only_the_stills_are_converted(tmp_path, monkeypatch, decoding_here):
    converted, convert = [], Converter.__call__
    monkeypatch.setattr(Converter, "__call__", lambda *args: converted.append(1) or convert(*args))
    assert numbers(decode(encode(tmp_path / "a.mp4", cards()), count=2)) == [5, 15]
    assert len(converted) == 2


@given(
    seconds=st.floats(0.01, 30),
    stretches=st.lists(st.tuples(st.floats(0, 35), st.floats(0.001, 35)), min_size=1, max_size=4),
    request=st.sampled_from([FrameRequest("rgb", 64, fps=7.5), FrameRequest("rgb", 64, count=5)]),
)
def test_every_clip_that_starts_in_its_video_gets_frames_from_within_it(
    seconds, stretches, request
):
    segments = [Segment(str(n), start, start + size) for n, (start, size) in enumerate(stretches)]
    times = track_times(segments, seconds, request)
    indices = clip_indices(segments, seconds, request)
    slack = 1.5 / request.fps if request.fps else 0
    assert set(indices) == {segment.clip for segment in segments if segment.start < seconds}
    for clip, span in indices.items():
        segment = segments[int(clip)]
        assert len(span) == (request.count or max(1, len(span)))
        assert segment.start - slack <= times[span[0]] <= times[span[-1]]
        assert times[span[-1]] <= min(segment.end, seconds) + slack
