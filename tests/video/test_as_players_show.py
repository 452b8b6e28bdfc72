"""A container's crop, animated WebP and bare streams."""

import os
import struct

import numpy as np
import pytest
from PIL import Image

from posvc.datasets.video_folder import VideoFolder, list_videos
from posvc.video.probe import VideoFacts, is_retouched, probe, video_problem
from tests.video.films import animate, card, cards, codec_options, decode, encode, numbers, save

LEFT, RIGHT, TOP, BOTTOM = 8, 24, 12, 4


def with_margins(path, **arguments):
    margins = (TOP, BOTTOM), (LEFT, RIGHT), (0, 0)
    return encode(path, [np.pad(picture, margins) for picture in cards(3)], **arguments)


def clean_aperture(folder, **arguments):
    """PyAV writes no crop, so one is added to the sample entry and the boxes around it."""
    path = with_margins(folder / "a.mov", **arguments)
    data = bytearray(path.read_bytes())
    box = struct.pack(">I4s8i", 40, b"clap", 96, 1, 64, 1, LEFT - RIGHT, 2, TOP - BOTTOM, 2)
    at = data.rindex(b"moov")
    for name in b"moov trak mdia minf stbl stsd avc1".split():
        at = data.index(name, at)
        data[at - 4 : at] = (int.from_bytes(data[at - 4 : at]) + len(box)).to_bytes(4)
    at = data.index(b"avcC", at) - 4
    path.write_bytes(data[:at] + box + data[at:])
    return path


def pixel_crop(folder):
    """The four crop elements take the place of the colour element's and a name's bytes."""
    name = "x" * 13

    def prepare(stream):
        stream.metadata["title"] = name

    path = with_margins(folder / "a.mkv", prepare=prepare, options={"write_crc32": "0"})
    data = path.read_bytes().replace(b"\x53\x6e\x8d" + name.encode(), b"")
    sides = {0xCC: LEFT, 0xDD: RIGHT, 0xBB: TOP, 0xAA: BOTTOM}
    elements = b"".join(bytes([0x54, side, 0x81, pixels]) for side, pixels in sides.items())
    at = data.index(b"\xb0\x81\x80\xba\x81\x50")  # the width and the height
    path.write_bytes(data[: at - 1] + bytes([data[at - 1] + 16]) + elements + data[at:])
    return path


@pytest.mark.parametrize("make", [clean_aperture, pixel_crop])
def test_the_containers_crop(tmp_path, make):
    path = make(tmp_path)
    assert (probe(path).width, probe(path).height) == (96, 64)
    assert np.abs(np.subtract(decode(path, count=3), cards(3), dtype=float)).mean() < 3
    assert is_retouched(path)


def test_the_crop_comes_before_the_rotation(tmp_path):
    path = clean_aperture(tmp_path, prepare=lambda stream: stream.set_display_rotation(90))
    assert np.abs(decode(path, count=3)[0] - np.rot90(card(0)).astype(float)).mean() < 3


@pytest.mark.parametrize("name", ["a.webp", "a.mp4"])
def test_an_animated_webp_keeps_its_own_times(tmp_path, name):
    path = animate(tmp_path / name, cards(4), [100, 300, 0, 200])
    np.testing.assert_array_equal(decode(path), [card(n) for n in (0, 1, 1, 1, 2, 3, 3)])
    assert probe(path) == VideoFacts(96, 64, 0.7, 4 / 0.7)
    assert is_retouched(path)
    os.truncate(path, path.stat().st_size - 30)
    assert "truncated" in video_problem(path)
    assert not is_retouched(path)


def test_animations_in_a_folder_are_videos_and_stills_are_frames(tmp_path):
    frames = save(tmp_path / "frames", cards(6), "{}.webp")
    animate(frames / "preview.webp", cards(2))
    (takes := tmp_path / "takes").mkdir()
    videos = [animate(takes / f"take_{n:05}_.webp", cards(2)) for n in (1, 2, 5)]
    Image.fromarray(card(0)).save(takes / "cover.webp")
    assert list_videos(tmp_path) == [frames, *videos]
    assert (list_videos(frames), list_videos(takes)) == ([frames], videos)
    found = VideoFolder(tmp_path).find(["frames", "take_00001_", "take_00002_.webp"])
    assert (sorted(found.paths.values()), found.frame_folders) == (
        [frames, *videos[:2]],
        ["frames"],
    )
    assert "holds videos" in video_problem(takes)


@pytest.mark.parametrize("b_frames", [0, 3])
@pytest.mark.parametrize(("codec", "form"), [("libx264", "h264"), ("libx265", "hevc")])
@pytest.mark.parametrize(("suffix", "fps"), [("h264", 8), ("mp4", 30)])
def test_a_bare_stream(tmp_path, codec, form, b_frames, suffix, fps):
    options = codec_options(codec, b_frames)
    path = encode(
        tmp_path / f"a.{suffix}", cards(), codec, fps=fps, codec_options=options, format=form
    )
    assert numbers(decode(path, fps=fps)) == list(range(20))
    assert probe(path).fps == pytest.approx(fps)
    assert is_retouched(path)


def test_what_is_not_retouched(tmp_path):
    (tmp_path / "page.h264").write_text("<html>404 Not Found</html>")
    ordinary = [encode(tmp_path / "a.mp4", cards(2)), save(tmp_path / "a", cards(2))]
    assert not any(map(is_retouched, [*ordinary, tmp_path / "page.h264", tmp_path / "gone.mp4"]))
