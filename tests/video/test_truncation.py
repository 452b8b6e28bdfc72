"""A file that was cut off is refused, and no whole file is taken for one."""

import io
import os
import re

import pytest

from posvc.video.limits import BadVideo
from posvc.video.probe import video_problem
from posvc.video.truncation import is_truncated
from tests.video.films import decode, encode, numbers, sliding, with_sound

# FFmpeg's muxer: the codecs of picture and sound.
MUXERS = {
    "mpeg": ("mpeg1video", "mp2"),
    "vob": ("mpeg2video", "pcm_s16be"),
    "dvd": ("mpeg2video", "ac3"),
    "vcd": ("mpeg1video", "mp2"),
    "mpegts": ("libx264", "aac"),
    "m2ts": ("libx264", "ac3"),
    "flv": ("libx264", "aac"),
    "asf": ("wmv2", "wmav2"),
    "ogg": ("libvpx", "libopus"),
    "mxf": ("mpeg2video", "pcm_s16le"),
}
SIZED = {"mp4": ("libx264", "aac"), "matroska": ("libx264", "aac"), "avi": ("mpeg4", "mp2")}
TRAILERS = [b"", bytes(1), bytes(3000), bytes(300_000), b"\xff" * 700, b"a camera's own trailer"]


class Pipe:
    """An output in which a muxer cannot go back to fill in sizes."""

    def __init__(self, buffer):
        self.write = buffer.write


def written(muxer, live=False):
    """A second of picture, with sound that lasts longer."""
    buffer = io.BytesIO()
    name = {"format": muxer}
    if muxer == "m2ts":
        name = {"format": "mpegts", "options": {"mpegts_m2ts_mode": "1"}}
    sound = (0, 1) if muxer == "mxf" else (0, 1.4)
    with_sound(Pipe(buffer) if live else buffer, *(MUXERS | SIZED)[muxer], (0, 1), sound, **name)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("muxer", "live"),
    [(m, live) for m in MUXERS | SIZED for live in (False, True) if (m, live) != ("mp4", True)],
)
def test_whole_files_pass_whatever_follows_them(tmp_path, muxer, live):
    content, path = written(muxer, live), tmp_path / "video"
    for trailer in TRAILERS:
        path.write_bytes(content + trailer)
        assert numbers(decode(path, fps=25)) == [*range(24), 0], trailer[:30]


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("muxer", MUXERS)
def test_nearly_every_cut_shows(tmp_path, muxer, live):
    """Without a size in the header, a cut between two packets looks like an end."""
    content, path = written(muxer, live), tmp_path / "video"
    path.write_bytes(content)
    sizes = range(len(content) * 9 // 10, len(content) * 6 // 10, -(len(content) // 700 | 1))
    found = []
    for size in sizes:
        os.truncate(path, size)
        found.append(is_truncated(path))
    states_its_end = muxer == "ogg" or (muxer in ("flv", "asf", "mxf") and not live)
    assert sum(found) >= (1 if states_its_end else 0.9) * len(sizes)
    path.write_bytes(content[: sizes[found.index(True)]])
    assert "truncated" in video_problem(path)


@pytest.mark.parametrize("muxer", ["flv", "asf", "ogg", "mxf"])
def test_a_blank_end(tmp_path, muxer):
    content = written(muxer)
    (tmp_path / "video").write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
    assert "truncated" in video_problem(tmp_path / "video")


def test_a_broadcast_that_was_joined_in_mid_packet(tmp_path):
    content = written("mpegts")
    (tmp_path / "a.ts").write_bytes(content[-100:] + content)
    assert video_problem(tmp_path / "a.ts") is None
    (tmp_path / "a.ts").write_bytes(content[-100:] + content[:-100])
    assert "truncated" in video_problem(tmp_path / "a.ts")


@pytest.mark.parametrize("kept", [0.5, 0.9])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("a.mp4", {}),
        ("index-first.mp4", {"options": {"movflags": "faststart"}}),
        ("fragments.mp4", {"options": {"movflags": "frag_keyframe+empty_moov"}}),
        ("a.mov", {}),
        ("a.avi", {}),
        ("a.mkv", {}),
        ("a.webm", {"codec": "libvpx-vp9"}),
        ("a.gif", {"codec": "gif", "pixels": "rgb8"}),
    ],
)
def test_containers_that_state_their_size(tmp_path, name, arguments, kept):
    path = encode(tmp_path / name, sliding(20), **arguments)
    assert video_problem(path) is None
    os.truncate(path, int(path.stat().st_size * kept))
    with pytest.raises(BadVideo, match=f"{re.escape(str(path))} is truncated"):
        decode(path)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_a_download_that_reserved_its_space_and_stopped(tmp_path, suffix):
    options = {"movflags": "faststart"} if suffix == "mp4" else {}
    path = encode(tmp_path / f"a.{suffix}", sliding(60, step=7), options=options)
    size = path.stat().st_size
    os.truncate(path, size * 2 // 3)
    os.truncate(path, size)
    with pytest.raises(BadVideo, match=r"damaged|truncated"):
        decode(path)
