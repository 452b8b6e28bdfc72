import pytest

from posvc.datasets.clips import SPLITS, Clip
from posvc.datasets.videos import find_videos, only_present
from posvc.errors import PosvcError


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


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
    ],
)
def test_a_video_is_found(tmp_path, video, file):
    touch(tmp_path, file, f"{video}.txt", f".trash/{file}", "other.mp4")
    assert find_videos(tmp_path, [video, "absent"]) == {video: tmp_path / file}


def test_a_name_that_fits_several_files_must_be_spelt_out(tmp_path):
    touch(tmp_path, "a.mp4", "a.avi", "x/b.mp4", "y/b.mp4")
    for video, files in {"a": "a.avi, a.mp4", "b": "x/b.mp4, y/b.mp4"}.items():
        with pytest.raises(PosvcError, match=files):
            find_videos(tmp_path, [video])
    found = find_videos(tmp_path, ["a.avi", "y/b"])
    assert found == {"a.avi": tmp_path / "a.avi", "y/b": tmp_path / "y/b.mp4"}


def test_linked_folders_are_followed_once(tmp_path):
    touch(tmp_path, "disk/a.mp4", "videos/b.mp4")
    (tmp_path / "videos/more").symlink_to(tmp_path / "disk")
    (tmp_path / "videos/loop").symlink_to(tmp_path / "videos")
    assert set(find_videos(tmp_path / "videos", "ab")) == {"a", "b"}
    assert find_videos(tmp_path / "nowhere", "ab") == {}


def test_limiting_to_present_videos_must_leave_every_split():
    clips = [Clip(split, split, split, ("x",)) for split in SPLITS]
    with pytest.raises(PosvcError, match=r"No video of the val split .* 0 of 1 val"):
        only_present(clips, {"train", "test"})
