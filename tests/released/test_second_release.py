"""A folder that release 0.2 filled, taken over by this one."""

import csv
import json
import os
import shutil
import tarfile
from pathlib import Path

import pytest
import yaml

from posvc.plan.dataset import load_datasets
from posvc.settings.load import load_config
from posvc.store.digests import Digests
from posvc.upkeep import migration
from posvc.upkeep.twins import find_twins
from tests.workflow.project import POSVC, Project

TRAINING = {"train_pos", "train_xe", "train_scst"}
VIDEO = {"decode", "compute_flow", "extract"}


@pytest.fixture
def old(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("0.2") / "folder.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path, yaml.safe_load((tmp_path / "mine.yaml").read_text()))


def not_taken_over(project):
    """The rules that would have to run."""
    datasets = load_datasets(load_config(project.config), Path("results"), Digests())
    twins = find_twins(datasets)
    stored = (each for each in datasets["mine"].stored if each.rule != "tag_references")
    return {each.rule for each in stored if not set(each.files) <= twins.keys()}


def files_of(project):
    files = filter(Path.is_file, project.results("mine").rglob("*"))
    return {file: file.read_bytes() for file in files}


def edit(file, old, new):
    assert old in Path(file).read_text()
    Path(file).write_text(Path(file).read_text().replace(old, new, 1))


def edit_training_caption(project):
    with Path("captions.csv").open("a") as table:
        table.write("clip00009,a cat sleeps,train\n")


def edit_test_caption(project):
    with Path("captions.csv").open("a") as table:
        table.write("clip00001,a cat sleeps,test\n")


def replace_video(project):
    shutil.copy("clips/clip00008.mp4", "clips/clip00009.mp4")


def change_rate(project):
    project.configure(
        {"datasets": {"mine": {"training": {"gfn": {"scst": {"learning_rate": 0.5}}}}}}
    )


def made_by_edited_code(project):
    for stamp in project.results("mine").glob(".stamps/train_scst/*/*.json"):
        content = json.loads(stamp.read_text())
        content["params"]["code"] = {"train gfn": "0123456789ab"}
        stamp.write_text(json.dumps(content))


def trained_before_the_tags(project):
    (project.results("mine") / ".stamps/tag.json").touch()


def one_date(project):
    for path in project.folder.rglob("*"):
        os.utime(path, (1e9, 1e9))


def one_date_and_other_words(project):
    edit(project.results("mine") / "text/vocabulary.json", "square", "oblong")
    one_date(project)


def truncate_weights(project):
    (weights,) = project.results("mine").glob("runs/scst/*/*/model.safetensors")
    weights.write_bytes(weights.read_bytes()[:-1])


@pytest.mark.parametrize(
    ("change", "rerun"),
    [
        (lambda project: None, set()),
        (edit_test_caption, set()),
        (one_date, set()),
        (lambda project: shutil.rmtree("results/mine/frames"), {"decode"}),
        (edit_training_caption, {"tag", *TRAINING}),
        (replace_video, VIDEO | TRAINING),
        (change_rate, {"train_scst"}),
        (made_by_edited_code, {"train_scst"}),
        (trained_before_the_tags, TRAINING),
        (one_date_and_other_words, TRAINING),
        (truncate_weights, {"train_scst"}),
    ],
)
def test_only_what_todays_config_and_data_would_give_is_taken_over(old, change, rerun):
    change(old)
    assert not_taken_over(old) == rerun


def test_a_video_that_is_now_shown_otherwise_is_computed_again(old, monkeypatch):
    monkeypatch.setattr(migration, "_is_retouched", lambda path: path.stem == "clip00009")
    assert not_taken_over(old) == VIDEO | TRAINING


@pytest.mark.slow
def test_the_first_run_computes_nothing_and_gives_the_same_scores(old):
    before, scores = files_of(old), old.scores("mine")
    planned = old.pending("scores")
    assert not {"tag", *VIDEO, *TRAINING} & set(planned)
    assert files_of(old) == before
    old.run("scores")
    assert [{key: row[key] for key in scores[0]} for row in old.scores("mine")] == scores
    status, printed = old.call([*POSVC, "clean", "--configfile", "mine.yaml", "--delete"])
    assert (status, "freed 0.00B" in printed) == (0, True), printed
    shutil.rmtree("results/mine/.stamps")
    assert old.pending("scores") == {}


@pytest.mark.slow
def test_a_video_that_comes_with_the_upgrade_is_the_only_one_computed(old):
    Path("clips/new.mp4").write_bytes(Path("clips/clip00009.mp4").read_bytes() + b"\0" * 8)
    with Path("captions.csv").open("a", newline="") as table:
        csv.writer(table).writerow(["new", "a cat sleeps", "train"])
    old.run("features")
    counts = [json.loads(file.read_text()) for file in old.folder.rglob("*.progress")]
    assert [count["done"] - count["resumed"] for count in counts] == [1, 1, 1]
    assert all(count["resumed"] for count in counts)


def test_its_model_folder_still_captions(old):
    from posvc import Captioner

    captioner = Captioner.load("results/mine/models/asgn/seed-0")
    assert [captioner.caption(f"clips/clip0000{n}.mp4").caption for n in (1, 2)] == ["to", "two"]
