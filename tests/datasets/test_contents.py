"""Datasets as they are downloaded, from annotations to the files that were found."""

import shutil

import h5py
import numpy as np
import pytest

from posvc.datasets.contents import require_videos
from posvc.datasets.feature_files import open_features
from posvc.errors import PosvcError
from posvc.settings.load import load_config, load_studies
from tests.datasets.helpers import contents, counts, imported, settings, touch

MSVD_CLIPS = [
    ("-4wsuPCjDBc_5_15", "train"),
    ("HZqscSWtHmo_24_34", "train"),
    ("bQJQGoJF7_k_120_126", "train"),
    ("d7Gs0uGFLh0_5_13", "val"),
    ("f-24IxG9ijw_25_40", "test"),
    ("kWLNZzuo3do_86_93", "test"),
]


@pytest.fixture(scope="module")
def inputs(data):
    return data.parent / "inputs"


@pytest.fixture
def table(tmp_path):
    (tmp_path / "captions.csv").write_text(
        "video,caption,split\na,x,train\nb,x,train\nc,x,val\nd,x,test\n"
    )
    return {"format": "table", "captions": tmp_path / "captions.csv", "videos": tmp_path / "clips"}


@pytest.mark.parametrize(
    "path",
    [
        "msvd-descriptions/AllVideoDescriptions.txt",
        "msvd-descriptions",
        "msvd-corpus-alone/video_corpus.csv",
        "msvd-corpus-alone",
        "msvd-json/msvd_val.json",
        "msvd-json",
        "mlds/training_label.json",
        "mlds",
    ],
)
def test_msvd_layouts(inputs, path):
    found = contents(format="msvd", captions=inputs / path)
    assert [(clip.id, clip.split) for clip in found.clips] == MSVD_CLIPS
    assert counts(found) == (3, 1, 2, 12)
    assert found.clips[0].captions[0].lower().startswith("a fox pushes a blue cart")
    assert found.seconds == 10 + 10 + 6 + 8 + 15 + 7


@pytest.mark.parametrize(
    ("path", "seconds"),
    [
        ("msrvtt-data/MSRVTT_data.json", 12.5),
        ("msrvtt-data", 12.5),
        ("msrvtt-coco/MSR_VTT.json", 15),
        ("msrvtt-coco", 15),
    ],
)
def test_msrvtt_layouts(inputs, path, seconds):
    found = contents(format="msrvtt", captions=inputs / path)
    assert counts(found) == (3, 1, 2, 12)
    assert [clip.id for clip in found.clips if clip.split == "val"] == ["video6800"]
    assert found.seconds == 6 * seconds


@pytest.mark.parametrize(
    ("name", "expected", "videos"),
    [
        ("", (4, 2, 6, 12), 6),
        ("train.json", (4, 2, 6, 12), 6),
        ("val_1.json", (4, 2, 6, 12), 6),
        ("val_1_no_missings.json", (4, 2, 4, 10), 5),
    ],
)
def test_activitynet_layouts(inputs, name, expected, videos):
    folder = inputs / "activitynet"
    found = contents(
        format="activitynet", captions=folder / name, videos=folder / "videos-without-prefix"
    )
    assert (counts(found), found.seconds) == (expected, 4 * videos)
    assert [f"v_{video.path.stem}" for video in found.videos] == [v.id for v in found.videos]


@pytest.mark.parametrize("kind", ["msvd", "msrvtt", "activitynet"])
def test_no_other_file_stands_in_for_a_named_one(inputs, tmp_path, kind):
    for folder in ("msvd-json", "msrvtt-coco", "activitynet"):
        for file in (inputs / folder).glob("*.json"):
            shutil.copy(file, tmp_path)
    with pytest.raises(PosvcError, match=r"Cannot read .*absent\.json"):
        contents(format=kind, captions=tmp_path / "absent.json")


def test_an_archive_unpacked_by_hand_is_found(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(inputs / "msrvtt-coco", "data/msrvtt/MSRVTT/annotation")
    touch(tmp_path, "data/msrvtt/MSRVTT/videos/all/video12.mp4")
    assert [video.id for video in contents("msrvtt").videos if video.path] == ["video12"]


def test_every_kind_of_video_is_found(inputs):
    found = contents(
        format="table", captions=inputs / "videos.csv", videos=inputs / "videos", folder_fps=12
    )
    assert (counts(found), found.missing, found.notes) == ((10, 1, 1, 12), [], [])
    assert [(v.path.name, v.folder_fps) for v in found.videos if v.folder_fps] == [
        ("jpeg-frames", 12)
    ]
    assert found.videos_of(found.clips) == found.videos


def test_features_named_with_the_videos_extension(inputs):
    folder = inputs / "features/with-extension"
    captions = inputs / "features/captions.csv"
    found = contents(recipes=[imported(folder)], format="table", captions=captions)
    assert counts(found) == (3, 1, 2, 12)
    with open_features(folder) as features:
        for k, clip in enumerate(found.clips):
            assert features.array(clip.id).ravel().tolist() == list(100 * k + np.arange(32))


def test_only_the_clips_that_have_features(inputs):
    recipes, captions = [imported(inputs / "features/one-absent")], inputs / "features/captions.csv"
    found = contents(recipes=recipes, format="table", captions=captions, only_present=True)
    assert counts(found) == (2, 1, 2, 10)
    assert "2 of 3 train, 1 of 1 val, 2 of 2 test" in found.notes[0]


def test_only_present_needs_all_that_the_models_read(table, tmp_path):
    with h5py.File(tmp_path / "saved.h5", "w") as file:
        file.update({name: np.ones(3) for name in ("a", "b.avi", "c", "d")})
    touch(tmp_path / "clips", "b.mp4", "c.mp4", "d.mp4")
    saved, decoded = imported(tmp_path / "saved.h5"), load_studies(load_config({}))[0].recipes[0]
    assert counts(contents(recipes=[saved], only_present=True, **table)) == (2, 1, 1, 4)
    assert counts(contents(recipes=[saved, decoded], only_present=True, **table)) == (1, 1, 1, 3)


def test_an_exact_feature_file_wins_and_two_inexact_ones_are_listed(tmp_path):
    for value, name in enumerate(["a", "a.avi", "b.avi", "b.mp4"]):
        np.save(tmp_path / f"{name}.npy", [value])
    with open_features(tmp_path) as features:
        assert [features.array(clip)[0] for clip in ("a", "a.avi")] == [0, 1]
        with pytest.raises(ValueError, match=r"b\.avi\.npy or .*b\.mp4\.npy"):
            features.array("b")


def test_limiting_to_present_videos_must_leave_every_split(table):
    touch(table["videos"], "a.mp4", "d.mp4")
    with pytest.raises(PosvcError, match=r"No video of the val split .* 0 of 1 val"):
        contents(only_present=True, **table)


def test_videos_with_no_caption_row_are_counted(table):
    touch(table["videos"], "a.mp4", "a/1.jpg", "._a.mp4", "new.mp4", "day2/new.mp4", "notes.txt")
    (note,) = contents(**table).notes
    assert note == "Videos with no caption row, which are left out: 2, such as 'day2/new'."


def test_missing_and_unreadable_videos_are_in_one_short_list(table):
    rows = "".join(f"more{number},x,train\n" for number in range(30))
    table["captions"].write_text(table["captions"].read_text() + rows)
    with pytest.raises(PosvcError, match="None of the 34 videos"):
        require_videos("mine", settings(**table), contents(**table), str)
    touch(table["videos"], "a.mp4", "b.mp4")

    def problem(path, folder_fps):
        return "is empty" if path.name == "b.mp4" else None

    with pytest.raises(
        PosvcError, match=r"(?s)33 of the 34 .*b.mp4: is empty\n  c: miss.* 13 more"
    ):
        require_videos("mine", settings(**table), contents(**table), problem)
    require_videos("mine", settings(bad_videos="skip", **table), contents(**table), problem)
