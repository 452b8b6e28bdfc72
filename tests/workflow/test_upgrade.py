"""A folder that the first release filled, taken over by this one."""

import json
import shutil
import subprocess

import numpy as np
import pytest

from posvc import Captioner
from posvc.datasets.demo_render import render_demo
from posvc.settings.corpus import SourceSettings
from posvc.store import hdf5
from posvc.store.features import FeatureSet
from posvc.store.frames import StoredFrames
from tests.workflow.project import CHECKOUT, TINY, Project, own_dataset, write_table

pytestmark = pytest.mark.slow

RELEASE = "731223c"
EXPERIMENTS = ("gfn-rl", "asgn")
COSTLY = {"render_demo", "decode", "compute_flow", "extract", "train_pos", "train_xe", "train_scst"}
HELD = ["--config", "track_code=false"]


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    release, folder = tmp_path_factory.mktemp("release"), tmp_path_factory.mktemp("filled")
    archive = subprocess.run(["git", "archive", RELEASE], cwd=CHECKOUT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout lacks the commit {RELEASE}")
    subprocess.run(["tar", "x"], cwd=release, input=archive.stdout, check=True)
    tiny = {key: value for key, value in TINY.items() if key != "constant_sentence"}  # a later key
    project = Project(folder, own_dataset(**tiny) | {"experiments": list(EXPERIMENTS)}, release)
    render_demo(SourceSettings("demo", clips=8), folder / "clips")
    project.videos = sorted(path.stem for path in (folder / "clips").iterdir())
    write_table(folder / "captions.csv", project.videos, "a red square is moving to the left")
    project.run("scores")
    project.configure({"datasets": {"demo": {**tiny, "clips": 8}}})
    project.run("flow", "--config", "dataset=demo")
    return project


@pytest.fixture
def upgraded(filled, tmp_path):
    shutil.copytree(filled.folder, tmp_path, dirs_exist_ok=True)
    return Project(tmp_path, filled.config)


def test_every_stored_file_opens_whole(filled):
    results = filled.results("mine")
    for kind in ("frames", "flow"):
        shards = list(results.glob(f"{kind}/*/*.h5"))
        assert shards
        for path in shards:
            with hdf5.open_file(path) as file:
                assert not hdf5.read_header(file, kind).failures
                tracks = [StoredFrames(group) for group in file.values()]
                assert len(tracks) == 8
                assert all(len(list(t.read(range(t.length)))) == t.length > 0 for t in tracks)
    sets = list(map(FeatureSet, results.glob("features/*/index.json")))
    assert [list(each.clips) for each in sets] == [filled.videos] * 2
    for each in sets:
        assert all(np.any(each.sequence(clip)) and np.any(each.map(clip)) for clip in each.clips)


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_a_saved_model_gives_the_same_captions(filled, experiment):
    captioner = Captioner.load(filled.results("mine") / "models" / experiment / "seed-0")
    ((clip, expected),) = filled.captions("mine", experiment).items()
    found = captioner.caption(filled.folder / "clips" / f"{clip}.mp4")
    assert (found.caption, found.pos) == (expected["caption"], expected["pos"])


def test_with_code_untracked_no_video_stage_and_no_training_reruns(filled, upgraded):
    assert upgraded.pending("flow", *HELD, "dataset=demo") == {}
    costly = [
        p
        for d in ("frames", "flow", "features", "runs")
        for p in upgraded.results("mine").glob(f"{d}/**/*")
    ]
    before = [path.stat().st_mtime_ns for path in costly]
    assert not COSTLY & set(upgraded.pending(*HELD))
    upgraded.run(*HELD)
    assert [path.stat().st_mtime_ns for path in costly] == before
    assert upgraded.scores("mine") == filled.scores("mine")
    for experiment in EXPERIMENTS:
        assert upgraded.captions("mine", experiment) == filled.captions("mine", experiment)
    assert upgraded.pending(*HELD) == {}
    assert set(upgraded.pending()) >= COSTLY - {"render_demo"}


def test_changes_made_with_the_upgrade_still_count(filled, upgraded):
    table, caption = upgraded.folder / "captions.csv", "a red square is moving to the left"
    write_table(table, filled.videos, caption, test_caption="a cat sleeps")
    assert not COSTLY & set(upgraded.pending(*HELD))
    write_table(table, filled.videos, "a cat sleeps")
    assert COSTLY & set(upgraded.pending(*HELD)) == {"train_pos", "train_xe", "train_scst"}
    write_table(table, filled.videos, caption)
    first, second = (upgraded.folder / "clips" / f"{video}.mp4" for video in filled.videos[:2])
    shutil.copy(first, second)
    assert set(upgraded.pending(*HELD)) >= COSTLY - {"render_demo"}


def test_frames_deleted_before_the_upgrade_are_not_missed(upgraded):
    shutil.rmtree(upgraded.results("mine") / "frames")
    shutil.rmtree(upgraded.folder / ".snakemake")
    assert not COSTLY & set(upgraded.pending(*HELD))


def test_a_truncated_index_is_made_again(upgraded):
    index = next(upgraded.results("mine").glob("features/*/index.json"))
    clips = FeatureSet(index).clips
    index.write_text(json.dumps({"format": "posvc-feature-index"})[:-5])
    upgraded.run("features", *HELD)
    assert FeatureSet(index).clips == clips
