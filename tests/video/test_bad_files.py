"""Unusable files are named with their reason."""

import errno
import io
import math
import os
import re
import socket

import av
import numpy as np
import pytest
from PIL import Image

from posvc.errors import Unreadable
from posvc.extraction.gallery import clip_pictures
from posvc.settings.video import FrameRequest
from posvc.video import container, limits, pixels, timeline
from posvc.video.decode import open_reader
from posvc.video.limits import BadVideo
from posvc.video.probe import VideoFacts, probe, video_problem
from tests.video.films import cards, decode, encode, numbers, save, sliding


def assert_refused(path, reason):
    assert re.search(reason, video_problem(path))
    with pytest.raises(BadVideo, match=f"{re.escape(str(path))}.*{reason}"):
        decode(path)


def test_a_good_file_has_no_problem(tmp_path):
    path = encode(tmp_path / "a.mp4", cards())
    assert video_problem(path) is None
    assert probe(path) == VideoFacts(96, 64, 2.0, 10)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "flv", "avi"])
def test_the_rate_is_the_mean_and_not_the_nominal_one(tmp_path, suffix):
    ticks = [*range(0, 91, 10), 98, 99]
    path = encode(
        tmp_path / f"a.{suffix}", cards(12), fps=25, ticks=ticks, codec_options={"bf": "0"}
    )
    assert probe(path).fps == pytest.approx(3, rel=0.1)


def test_empty_and_foreign_files(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "page.mp4").write_text("<html>404 Not Found</html>")
    os.mkfifo(tmp_path / "pipe.mp4")
    assert "missing" in video_problem(None)
    assert_refused(tmp_path / "empty.mp4", "empty")
    assert_refused(tmp_path / "page.mp4", "not a video")
    assert_refused(tmp_path / "pipe.mp4", "not a file")


@pytest.mark.parametrize("cover", [False, True])
def test_sound_only(tmp_path, cover):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        sound = container.add_stream("aac", 8000, layout="mono")
        if cover:
            art = container.add_stream("png", width=96, height=64, pix_fmt="rgb24")
            art.disposition = av.stream.Disposition.attached_pic
            container.mux(art.encode(av.VideoFrame.from_ndarray(cards(1)[0])) + art.encode(None))
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 1024), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux(sound.encode(frame) + sound.encode(None))
    assert_refused(tmp_path / "a.mp4", "only sound")


def test_one_damaged_frame_is_passed_over(tmp_path):
    path = encode(tmp_path / "a.mov", cards(24), "png", "rgb24")
    pieces = path.read_bytes().split(b"\x89PNG")
    path.write_bytes(b"\x89PNG".join(pieces[:6]) + b"????" + b"\x89PNG".join(pieces[6:]))
    assert numbers(decode(path)) == [0, 1, 2, 3, 4, 4, *range(6, 24)]


STEPS = [(container, "_picture_tracks"), (timeline, "_is_whole"), (pixels, "_orientation")]


def fail_in(monkeypatch, step, error):
    def fail(*_):
        raise error

    monkeypatch.setattr(*step, fail)


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize(
    "error",
    [
        IndexError(),
        StopIteration(),
        av.error.MemoryError(errno.ENOMEM, "an absurd size"),
        av.error.OSError(errno.EIO, "as demuxers say of a short packet"),
    ],
)
def test_any_error_is_the_videos_failure(tmp_path, monkeypatch, decoding_here, step, error):
    path = encode(tmp_path / "a.mp4", cards(2))
    fail_in(monkeypatch, step, error)
    with pytest.raises(BadVideo, match=r"a\.mp4 cannot be read .* Get a new copy"):
        clip_pictures(path, None, None)


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        av.error.MemoryError(errno.ENOMEM, "Cannot allocate memory"),
        OSError(errno.ESTALE, "Stale file handle"),
        PermissionError(errno.EACCES, "Permission denied"),
        OSError(errno.EMFILE, "Too many open files"),
    ],
)
def test_the_machines_fault_is_not_the_videos(tmp_path, monkeypatch, decoding_here, step, error):
    path = encode(tmp_path / "a.mp4", cards(2))
    fail_in(monkeypatch, step, error)
    monkeypatch.setattr(limits, "LARGEST_FFMPEG_BLOCK", 2**62)  # more than any machine can spare
    with pytest.raises(Unreadable, match=r"a\.mp4 cannot be read"):
        decode(path)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi", "h264"])
def test_a_disk_that_fails_at_any_read_marks_no_video_bad(
    tmp_path, monkeypatch, decoding_here, capfd, suffix
):
    path, reads = encode(tmp_path / f"a.{suffix}", sliding(20)), []

    class Failing(io.FileIO):
        def read(self, size):
            reads.append(size)
            if len(reads) > good_reads:
                raise OSError(errno.EIO, "Input/output error")
            return super().read(min(size, 2000))

    monkeypatch.setattr(container, "_Source", type("Source", (container._Source, Failing), {}))
    good_reads = math.inf
    decode(path)
    for good_reads in range(len(reads)):  # noqa: B007
        reads.clear()
        with pytest.raises(Unreadable, match=rf"a\.{suffix} cannot be read \(Input/output"):
            decode(path)
    assert not capfd.readouterr().err


def test_a_file_that_vanishes_is_not_bad(tmp_path):
    video, folder = encode(tmp_path / "a.mp4", cards(2)), save(tmp_path / "a", cards(30))
    for path, file in (video, video), (folder, folder / "img_00000.png"):
        reader = open_reader(path, FrameRequest("rgb", 16, fps=10))
        file.unlink()
        with pytest.raises(Unreadable, match=f"{path.name}.* cannot be read"):
            next(reader.at([0]))
    with pytest.raises(Unreadable, match="No such file"):
        video_problem(video)


@pytest.mark.parametrize(("suffix", "codec"), [("ts", "libx264"), ("mpg", "mpeg2video")])
def test_timestamps_that_start_again(tmp_path, suffix, codec):
    path = encode(tmp_path / f"a.{suffix}", cards(60), codec, fps=25)
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(BadVideo, match="start again"):
        decode(path)


@pytest.mark.parametrize("name", ["list.mp4", "list.avi", "list.m3u8"])
def test_a_playlist_does_not_lead_to_another_file(tmp_path, name):
    encode(tmp_path / "other.ts", cards())
    path = tmp_path / name
    hls = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nother.ts\n#EXT-X-ENDLIST\n"
    path.write_text(hls if name.endswith("m3u8") else "ffconcat version 1.0\nfile other.ts\n")
    with av.open(str(path)) as unguarded:
        assert next(unguarded.decode(video=0)).width == 96
    assert_refused(path, "playlist")


@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8"])
@pytest.mark.parametrize(
    "content",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{url}\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile '{url}'\n",
    ],
)
def test_a_playlist_does_not_lead_to_a_url(tmp_path, name, content):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        (tmp_path / name).write_text(content.format(url=url))
        assert_refused(tmp_path / name, "playlist")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_resolution_limits(tmp_path):
    Image.new("P", (8200, 600)).save(tmp_path / "wide.gif")
    assert_refused(tmp_path / "wide.gif", "limit of 8192 pixels")
    assert_refused(encode(tmp_path / "sliver.mp4", cards(1, 400, 4)), "limit of 16:1")


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_duration_limit_needs_no_pass_over_the_file(tmp_path, monkeypatch, decoding_here, suffix):
    times = [half_hours * 1_800_000 for half_hours in range(15)]
    path = encode(tmp_path / f"a.{suffix}", cards(15), milliseconds=times)
    monkeypatch.setattr(timeline, "check_duration", None)
    assert_refused(path, "limit of 6 hours")


def test_duration_limit_when_the_header_is_silent(tmp_path):
    times = [0, 7 * 3_600_000]
    path = encode(tmp_path / "a.mkv", cards(2), milliseconds=times, options={"live": "1"})
    with pytest.raises(BadVideo, match="limit of 6 hours"):
        decode(path)
