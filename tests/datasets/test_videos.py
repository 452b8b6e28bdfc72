from pathlib import Path

import pytest

from posvc.datasets.video_folder import VideoFolder
from posvc.errors import PosvcError
from tests.datasets.helpers import touch


def find(folder, videos, bases=()):
    return VideoFolder(folder, bases).find(videos).paths


@pytest.mark.parametrize(
    ("video", "file"),
    [
        ("-it's {a} [clip]", "-it's {a} [clip].MP4"),
        ("take.2", "take.2.webm"),
        ("café", "cafe\u0301.mov"),
        ("deep", "one/two/deep.mkv"),
        ("two/deep", "one/two/deep.mkv"),
        ("converted.avi", "converted.mp4"),
        ("loud.mp4", "loud.MP4"),
        ("news", "news.MXF"),
        ("news.mxf", "tapes/news.mxf"),
        ("/top.mp4", "top.mp4"),
    ],
)
def test_a_video_is_found(tmp_path, video, file):
    touch(tmp_path, file, f"{Path(video).name}.txt", f".trash/{file}", "other.mp4")
    assert find(tmp_path, [video, "absent"]) == {video: tmp_path / file}


def test_a_name_that_fits_several_files_must_be_spelt_out(tmp_path):
    touch(tmp_path, "a.mp4", "a.avi", "x/b.mp4", "y/b.mp4")
    for video, files in {"a": "a.avi, a.mp4", "b": "x/b.mp4, y/b.mp4"}.items():
        with pytest.raises(PosvcError, match=files):
            find(tmp_path, [video])
    found = find(tmp_path, ["a.avi", "y/b"])
    assert found == {"a.avi": tmp_path / "a.avi", "y/b": tmp_path / "y/b.mp4"}


@pytest.mark.parametrize(
    ("file", "owner", "other"),
    [
        ("c3.mp4", "c3.mp4", "c3.avi"),
        ("c3.avi", "c3.avi", "c3.mp4"),
        ("day2/c3.mp4", "day2/c3.mp4", "c3.mp4"),
        ("day2/c3.mp4", "day2/c3", "c3"),
        ("c3.mp4", "c3.mp4", "day2/c3.mp4"),
        ("day1/c3.mp4", "c3.mp4", "day2/c3.mp4"),
    ],
)
def test_of_two_names_for_one_file_the_exact_one_wins(tmp_path, file, owner, other):
    touch(tmp_path, file)
    assert find(tmp_path, [other, owner]) == {owner: tmp_path / file}


@pytest.mark.parametrize("names", [("c3.avi", "c3.mov"), ("c3.mp4", "clips/c3.mp4")])
def test_two_names_that_fit_one_file_equally_are_both_listed(tmp_path, names):
    touch(tmp_path, "clips/c3.mp4")
    with pytest.raises(PosvcError, match=f"'{names[0]}' and '{names[1]}' could mean .*c3.mp4"):
        find(tmp_path / "clips", names, [tmp_path])


@pytest.mark.parametrize(
    ("video", "file"),
    [
        ("clips/c0.mp4", "clips/c0.MP4"),
        ("clips/c0", "clips/c0.MP4"),
        ("clips/c0.avi", "clips/c0.MP4"),
        ("../clips/c0.mp4", "clips/c0.MP4"),
        ("{root}/clips/c0.mp4", "clips/c0.MP4"),
        ("C:/Users/me/clips/c0.mp4", "clips/c0.MP4"),
        ("{root}/elsewhere/c0.mp4", "elsewhere/c0.mp4"),
        ("beside/c0.mp4", "tables/beside/c0.mp4"),
        ("{root}/elsewhere/frames", "elsewhere/frames"),
    ],
)
def test_paths_are_ordinary(tmp_path, monkeypatch, video, file):
    touch(tmp_path, "clips/c0.MP4", "elsewhere/c0.mp4", "tables/beside/c0.mp4")
    touch(tmp_path, "elsewhere/frames/1.png")
    monkeypatch.chdir(tmp_path)
    video = video.format(root=tmp_path)
    found = VideoFolder(Path("clips"), [Path("tables")]).find([video])
    assert found.paths[video].resolve() == tmp_path / file
    assert found.unused == ([] if file.startswith("clips") else ["c0"])
    assert found.frame_folders == ([video] if file.endswith("frames") else [])


def test_frames_and_mxf_do_not_make_a_video_file_ambiguous(tmp_path):
    touch(
        tmp_path, "x/a.mp4", "a.mxf", "a/1.jpg", "b/img_1.PNG", "c/cover.jpg", "d/1.jpg", "d/e.avi"
    )
    found = VideoFolder(tmp_path).find(["a", "a.mxf", "b", "c", "d"])
    assert found.paths == {
        "a": tmp_path / "x/a.mp4",
        "a.mxf": tmp_path / "a.mxf",
        "b": tmp_path / "b",
    }
    assert (found.frame_folders, found.unused) == (["b"], ["d/e"])


def test_linked_folders_are_followed_once(tmp_path):
    touch(tmp_path, "disk/a.mp4", "videos/b.mp4")
    (tmp_path / "videos/more").symlink_to(tmp_path / "disk")
    (tmp_path / "videos/loop").symlink_to(tmp_path / "videos")
    assert set(find(tmp_path / "videos", "ab")) == {"a", "b"}
    assert find(tmp_path / "nowhere", "ab") == {}


def test_a_link_that_leads_nowhere_is_a_missing_video(tmp_path):
    touch(tmp_path, "one/a.mp4")
    (tmp_path / "one/b.mp4").symlink_to("a.mp4")
    (tmp_path / "one/c.mp4").symlink_to("gone.mp4")
    assert sorted(find(tmp_path, ["a", "b", "c"])) == ["a", "b"]
