"""Datasets in any container, with any fields, and as Hugging Face, VATEX and YouCook2 have them."""

import json
import subprocess
import sys

import pyarrow
import pytest
from pyarrow import parquet

from posvc.datasets.clips import Clip
from posvc.datasets.fields import Fields
from posvc.datasets.references import read_references
from posvc.datasets.table import read_table
from posvc.errors import PosvcError
from tests.datasets.helpers import contents, counts, touch

SPLITS = {"a": "train", "b": "val", "c": "test"}
ENTRIES = [{"file_name": f"{c}.mp4", "text": [c, "x"], "split": s} for c, s in SPLITS.items()]
CLIPS = [Clip(clip, f"{clip}.mp4", split, (clip, "x")) for clip, split in SPLITS.items()]


def save(path, entries):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        parquet.write_table(pyarrow.Table.from_pylist(entries), path)
    elif path.suffix == ".csv":
        rows = [entries[0], *(entry.values() for entry in entries)]
        path.write_text("".join(";".join(map(str, row)) + "\n" for row in rows))
    else:
        lines = entries if path.suffix == ".jsonl" else [entries]
        path.write_text("\n".join(map(json.dumps, lines)))
    return path


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl", "parquet"])
def test_every_container_gives_the_same_dataset_and_references(tmp_path, suffix):
    path = save(tmp_path / f"metadata.{suffix}", ENTRIES)
    found, first = read_table(path), 2 if suffix == "csv" else 1
    assert (found.clips, found.split_by) == (CLIPS, "user")
    assert found.rows == {"a": first, "b": first + 1, "c": first + 2}
    references = read_references(path)
    assert (references.captions, references.splits) == ({c: [c, "x"] for c in SPLITS}, SPLITS)


def test_a_parquet_files_own_videos_are_passed_over(tmp_path):
    entries = [entry | {"video": {"bytes": b"\0", "path": None}} for entry in ENTRIES]
    assert read_table(save(tmp_path / "a.parquet", entries)).clips == CLIPS


def test_only_parquet_needs_its_library(tmp_path):
    script = (
        "import sys, pathlib, posvc.datasets.table as t; t.read_table(pathlib.Path(sys.argv[1]))"
    )
    script += "; sys.exit(bool({'pyarrow', 'pandas'} & sys.modules.keys()))"
    subprocess.run([sys.executable, "-c", script, save(tmp_path / "a.csv", ENTRIES)], check=True)


@pytest.mark.parametrize("one_file", [True, False])
def test_a_hugging_face_folder_has_its_splits_in_its_paths(tmp_path, one_file):
    folders = ["train", "validation", "test"]
    touch(tmp_path, *(f"{folder}/0.mp4" for folder in folders))
    if one_file:
        save(tmp_path / "metadata.csv", [{"file_name": f"{f}/0.mp4", "text": f} for f in folders])
    for folder in [] if one_file else folders:
        save(tmp_path / folder / "metadata.jsonl", [{"file_name": "0.mp4", "text": folder}])
    found = contents(format="table", captions=tmp_path, videos=tmp_path)
    paths = {video.id: video.path for video in found.videos}
    assert {clip.split: (clip.captions, paths[clip.video]) for clip in found.clips} == {
        split: ((folder,), tmp_path / folder / "0.mp4")
        for split, folder in zip(SPLITS.values(), folders, strict=True)
    }
    assert read_table(tmp_path, Fields({"split": ""})).split_by == "posvc"


def test_config_names_the_fields_and_the_message_names_the_key(tmp_path):
    entries = [{"id": c, "text": "x", "caption": c, "fold": s} for c, s in SPLITS.items()]
    keys = {"format": "table", "captions": save(tmp_path / "a.csv", entries)}
    with pytest.raises(PosvcError, match=r"'text' or 'caption'.* datasets.mine.fields.caption"):
        contents(**keys)
    with pytest.raises(PosvcError, match=r"no field 'folds'.* datasets.mine.fields.split"):
        contents(**keys, fields={"caption": "caption", "split": "folds"})
    found = contents(**keys, fields={"caption": "caption", "split": "Fold"})
    assert found.clips == [Clip(clip, clip, split, (clip,)) for clip, split in SPLITS.items()]


def test_the_further_columns_of_posvcs_own_table_mean_nothing(tmp_path):
    further = {"subset": "test", "start_time": 1, "end_time": 2, "segment": [1, 2], "text": "y"}
    found = read_table(save(tmp_path / "a.csv", [{"video": "a", "caption": "x"} | further]))
    assert (found.clips, found.split_by) == ([Clip("a", "a", "train", ("x",))], "posvc")


def test_times_that_may_be_those_of_a_clips_source_must_be_confirmed(tmp_path):
    entry = {"video_id": "a", "caption": "x", "start time": 137.5, "end time": 149}
    path = save(tmp_path / "a.json", [entry])
    with pytest.raises(PosvcError, match="may be cut already"):
        read_table(path)
    assert read_table(path, Fields({"start": "", "end": ""})).clips[0].id == "a"
    assert read_table(path, Fields({"start": "start time"})).clips[0].id == "a_137.5_149"
    path = save(path, [entry, entry | {"start time": 0}])
    assert [clip.id for clip in read_table(path).clips] == ["a_137.5_149", "a_0_149"]


@pytest.mark.parametrize("kind", ["table", "msrvtt"])
def test_a_caption_of_too_many_words_is_refused(tmp_path, kind):
    path = save(tmp_path / "a.csv", [{"video": "video1", "caption": "a " * 2400}])
    with pytest.raises(PosvcError, match="2,400 words"):
        contents(format=kind, captions=path)


def test_vatex_with_and_without_its_public_test_file(tmp_path):
    def entries(prefix, count):
        names = (f"{prefix}{number}_000004_000014" for number in range(count))
        return [{"videoID": name, "enCap": ["a dog", "a pup"], "chCap": ["狗"]} for name in names]

    keys = {"captions": tmp_path, "videos": tmp_path}
    save(tmp_path / "vatex_training_v1.0.json", entries("t", 100))
    save(tmp_path / "vatex_validation_v1.0.json", entries("v", 7))
    touch(tmp_path, "val/v0_000004_000014.mp4")
    found = contents("vatex", **keys)
    train, val, test, captions = counts(found)
    assert (train + val, 0 < val < 12, test, captions, found.seconds) == (100, True, 7, 214, 1070)
    assert [video.id for video in found.videos if video.path] == ["v0_000004_000014"]
    assert {clip.start for clip in found.clips} == {None}
    save(tmp_path / "vatex_public_test_english_v1.1.json", entries("x", 3))
    assert counts(contents("vatex", **keys)) == (100, 7, 3, 220)
    assert contents("vatex", **keys, fields={"caption": "chCap"}).clips[0].captions == ("狗",)


@pytest.mark.parametrize("name", ["youcookii_annotations_trainval.json", "mine.json"])
def test_youcook2(tmp_path, name):
    steps = [
        {"id": 0, "segment": [25, 37], "sentence": "dice the onion"},
        {"id": 1, "segment": [40, 51], "sentence": "fry it"},
    ]
    video = {"duration": 50.5, "recipe_type": "101", "annotations": steps, "video_url": "x"}
    database = {f"t{number}": video | {"subset": "training"} for number in range(100)}
    path = save(tmp_path / name, {"database": database | {"v": video | {"subset": "validation"}}})
    found = contents("youcook2", captions=path)
    train, val, _, captions = counts(found)
    assert (train + val, 0 < val < 24, captions) == (200, True, 202)
    assert [clip for clip in found.clips if clip.split == "test"] == [
        Clip("v_25_37", "v", "test", ("dice the onion",), 25, 37),
        Clip("v_40_51", "v", "test", ("fry it",), 40, 50.5),
    ]
    assert read_references(path).captions.keys() == {clip.id for clip in found.clips}
