"""No test clip is trained on unnoticed."""

import json
from pathlib import Path

import pytest

from posvc.checks.overlap import check_unseen
from posvc.errors import PosvcError
from posvc.models.folder.trained_on import read_trained_on
from posvc.plan.dataset import load_datasets
from posvc.report.caveats import caveats
from posvc.settings.load import load_config
from posvc.store.digests import Digests
from tests.inference.folders import make_folder
from tests.workflow.project import own_dataset

NAMES = [f"v{number}" for number in range(40)]
OTHERS = "v1,one,train,,\nv2,two,val,,\nv3,three,test,,\n"


@pytest.fixture(autouse=True)
def clips(tmp_path, monkeypatch):
    """Videos of one size and different bytes."""
    monkeypatch.chdir(tmp_path)
    Path("clips").mkdir()
    for name in NAMES:
        Path("clips", f"{name}.mp4").write_text(name.ljust(4))


def dataset(table=None, config=None, **settings):
    if table:
        Path("captions.csv").write_text(table)
    config = load_config(own_dataset(**settings) | (config or {}))
    (only,) = load_datasets(config, Path("results"), Digests()).values()
    return only


def table_notes(found, rows):
    return caveats(found.study, found.contents, rows)


def with_splits(rows, config=None):
    return dataset(f"video,caption,split,start,end\n{OTHERS}{rows}", config)


def copy(name, to, link=False):
    source, target = Path("clips", f"{name}.mp4"), Path("clips", f"{to}.mp4")
    target.unlink(missing_ok=True)
    target.symlink_to(source.name) if link else target.write_bytes(source.read_bytes())


@pytest.mark.parametrize("link", [False, True])
def test_a_split_that_we_make_keeps_equal_videos_together_and_moves_no_other(link):
    table = "video,caption\n" + "".join(f"{name},a dog\n" for name in NAMES)
    before = {clip.id: clip.split for clip in dataset(table).contents.clips}
    train, test = (next(n for n in NAMES if before[n] == split) for split in ("train", "test"))
    copy(train, test, link)
    contents = dataset().contents
    assert {clip.id: clip.split for clip in contents.clips} == before | {test: "train"}
    assert test in contents.listing.splits["train"]
    assert "1" in contents.notes[-1]


def test_a_split_that_we_make_keeps_a_videos_segments_together():
    rows = "".join(f"{name},a dog,{start},{start + 2}\n" for name in NAMES for start in (0, 1))
    clips = dataset(f"video,caption,start,end\n{rows}").contents.clips
    assert len({(clip.video, clip.split) for clip in clips}) == len(NAMES)
    assert {clip.split for clip in clips} == {"train", "val", "test"}


@pytest.mark.parametrize("link", [False, True])
def test_a_users_split_with_a_copy_names_the_rows(link):
    copy("v1", "v4", link)
    with pytest.raises(PosvcError, match=r"row 2 \(v1, train\) and row 5 \(v4, test\): the same"):
        _ = with_splits("v4,four,test,,\n").contents


@pytest.mark.parametrize("span", ["2,6", "1,2", ","])
def test_a_users_split_with_overlapping_segments_names_the_rows(span):
    with pytest.raises(PosvcError, match=r"row 5 \(v4_0_3, train\) and row 6 .*: overlapping"):
        _ = with_splits(f"v4,four,train,0,3\nv4,more,test,{span}\n").contents


def test_segments_that_only_touch_and_copies_within_a_split_are_fine():
    copy("v1", "v5")
    found = with_splits("v4,four,train,0,3\nv4,more,test,3,6\nv5,five,train,,\n").contents
    assert (len(found.clips), found.overlapping) == (6, set())


def published():
    """v0 and v1 are cut from one stretch of their source, and v2 and v3 are one file."""
    copy("v2", "v3")
    listed = [("train", "a", 0), ("test", "a", 5), ("train", "b", 0), ("test", "c", 0)]
    listed += [("test", "a", 10), ("validate", "d", 0)]
    videos = [
        {"video_id": f"v{n}", "split": split, "url": url, "start time": at, "end time": at + 10}
        for n, (split, url, at) in enumerate(listed)
    ]
    sentences = [{"video_id": video["video_id"], "caption": "a dog"} for video in videos]
    Path("info.json").write_text(json.dumps({"videos": videos, "sentences": sentences}))
    return {"format": "msrvtt", "captions": "info.json"}


def test_a_published_split_stands_and_its_overlap_is_counted():
    found = dataset(**published())
    assert [clip.id for clip in found.clips("test")] == ["v1", "v3", "v4"]
    assert found.contents.overlapping == {"v1", "v3"}
    assert "2 of the 3 test clips" in table_notes(found, ["gfn"])[0]


def model_trained_on(found, folder="model", start=None):
    contents = {video.id: video.content for video in found.footage(True, "train")[0]}
    folder = make_folder(Path(folder))
    read_trained_on(start).with_clips(found.clips("train"), contents).write(folder)
    return folder


def using(key, folder):
    return {"experiments": "theirs", "experiment_definitions": {"theirs": {key: str(folder)}}}


@pytest.mark.parametrize("key", ["model_folder", "start_from"])
@pytest.mark.parametrize("seen", ["a copy", "a part", "re-encoded"])
def test_a_model_is_not_scored_on_what_it_was_trained_on(key, seen):
    config = using(key, model_trained_on(with_splits("v4,four,train,,\nv5,five,train,2,4\n")))
    check_unseen(with_splits("v5,new,test,4,6\n", config))
    copy("v4", "v6")
    Path("clips/v4.mp4").write_text("other bytes")
    row = {"a copy": "v6,new,test,,", "a part": "v5,new,val,3,6", "re-encoded": "v4,four,test,,"}
    with pytest.raises(PosvcError, match=r"theirs takes model, which was trained on 1 of the 3"):
        check_unseen(with_splits(row[seen], config))


def test_a_model_remembers_what_its_start_was_trained_on():
    first = model_trained_on(with_splits("v4,four,train,,\n"))
    second = model_trained_on(with_splits("v5,five,train,,\n"), "second", first)
    with pytest.raises(PosvcError, match="such as v4"):
        check_unseen(with_splits("v4,new,test,,\n", using("model_folder", second)))


def test_a_published_splits_own_overlap_does_not_bar_its_models():
    settings = published()
    folder = model_trained_on(dataset(**settings))
    check_unseen(dataset(config=using("model_folder", folder), **settings))


def test_an_older_folder_and_its_heirs_are_scored_and_marked_unchecked():
    older = make_folder(Path("older"))
    for folder in older, model_trained_on(with_splits(""), "heir", older):
        found = with_splits("", using("model_folder", folder))
        check_unseen(found)
        assert "theirs is unchecked" in table_notes(found, ["theirs"])[0]
    checked = with_splits("", using("model_folder", model_trained_on(with_splits(""))))
    assert table_notes(checked, ["theirs"]) == ()
