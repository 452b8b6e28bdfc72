"""A folder of numbered pictures is one video."""

import os

import numpy as np
import pytest
from PIL import Image

from posvc.datasets.videos import is_frame_folder
from posvc.extraction.gallery import clip_pictures
from posvc.video.limits import BadVideo
from posvc.video.probe import VideoFacts, probe, video_problem
from tests.video.films import card, cards, decode, encode, numbers, quarters, save


@pytest.mark.parametrize(
    "pattern",
    ["{}.jpg", "IMG {}.JPEG", "v_g01_{:04}.png", "{}_96x64.webp", "{}.bmp", "{}.tif", "a.{}.ppm"],
)
def test_numeric_order_whatever_the_names_and_gaps(tmp_path, pattern):
    folder = save(tmp_path / "clip.mp4", cards(6), pattern, labels=[1, 2, 9, 10, 11, 100])
    for other in ("cover.png", "._3.png", "flow_x_00001.png", "flow_y_00001.png"):
        Image.fromarray(card(20)).save(folder / other)
    (folder / "notes1.txt").touch()
    assert is_frame_folder(folder)
    frames = decode(folder, fps=25)
    np.testing.assert_allclose([*map(quarters, frames)], [*map(quarters, cards(6))], atol=4)


@pytest.mark.parametrize(
    "asked", [{"fps": 25}, {"fps": 10}, {"fps": 60, "colour": "grey"}, {"count": 7}]
)
def test_the_same_frames_as_from_a_lossless_video(tmp_path, asked):
    pictures = cards(20, 97, 65)
    video = encode(tmp_path / "a.mov", pictures, "png", "rgb24", fps=25)
    folder = save(tmp_path / "a", pictures)
    np.testing.assert_array_equal(decode(folder, **asked), decode(video, **asked))


def test_a_rate_of_its_own(tmp_path):
    folder = save(tmp_path / "a", cards(12))
    assert probe(folder) == VideoFacts(96, 64, 0.48, 25)
    assert probe(folder, 3) == VideoFacts(96, 64, 4, 3)
    assert numbers(clip_pictures(folder, 2, 4, count=2, folder_fps=3).frames) == [7, 10]
    assert "limit of 6 hours" in video_problem(folder, 0.0001)


def test_other_sizes_depths_and_orientations(tmp_path):
    folder = save(tmp_path / "a", [card(0), card(1, 51, 77)])
    Image.fromarray(card(2)).convert("RGBA").save(folder / "img_2.png")
    Image.fromarray(card(3)).convert("CMYK").save(folder / "img_3.jpg")
    Image.fromarray(card(4)[..., 0].astype(np.uint16) * 257).save(folder / "img_4.png")
    turned = Image.Exif()
    turned[0x0112] = 6  # show it a quarter turn clockwise
    Image.fromarray(np.rot90(card(5))).save(folder / "img_5.jpg", exif=turned)
    frames = decode(folder, fps=25)
    assert {frame.shape for frame in frames} == {(64, 96, 3)}
    assert numbers(frames) == list(range(6))


@pytest.mark.parametrize(("bad", "stand_in"), [(5, 4), (0, 1)])
def test_a_few_bad_pictures_are_passed_over_and_more_are_refused(tmp_path, bad, stand_in):
    folder = save(tmp_path / "a", cards(24))
    os.truncate(folder / f"img_{bad:05}.png", 100)
    assert numbers(decode(folder, fps=25)) == [stand_in if n == bad else n for n in range(24)]
    (folder / "img_00009.png").write_text("404 Not Found")
    with pytest.raises(BadVideo, match=rf"a is damaged.*img_{bad:05}\.png"):
        decode(folder, fps=25)


@pytest.mark.parametrize("other", ["img_00001.jpg", "depth_00007.png"])
def test_two_series_are_not_mixed(tmp_path, other):
    folder = save(tmp_path / "a", cards(3))
    Image.fromarray(card(0)).save(folder / other)
    assert "more than one series" in video_problem(folder)
    assert other in video_problem(folder)


def test_no_frames_or_too_large_ones(tmp_path):
    assert "not one of numbered frames" in video_problem(tmp_path)
    Image.new("1", (8200, 600)).save(tmp_path / "1.png")
    assert "limit of 8192 pixels" in video_problem(tmp_path)
