"""A shard that runs again computes only its new clips, whatever is kept."""

import json
import shutil

import h5py
import numpy as np
import pytest

from posvc.datasets.demo_render import render_demo
from posvc.settings.corpus import SourceSettings
from tests.workflow.project import (
    FLOW_ONLY,
    TINY,
    ImportingProject,
    Project,
    own_dataset,
    write_table,
)

pytestmark = pytest.mark.slow


def features(project):
    (shard,) = project.folder.glob("posvc/results/mine/features/*/sequences-*.h5")
    with h5py.File(shard) as file:
        return {clip: values[()] for clip, values in file.items()}


def computed(project):
    """By rule, how many videos or clips its last job computed."""
    logs = project.folder / "posvc/results/mine/logs"
    counts = {
        p.relative_to(logs).parts[0]: json.loads(p.read_text()) for p in logs.rglob("*.progress")
    }
    return {rule: count["done"] - count["resumed"] for rule, count in counts.items()}


@pytest.mark.parametrize("keep", ["all", "features"])
def test_an_added_video_is_the_only_one_computed_in_a_module_with_a_prefix(tmp_path, keep):
    config = own_dataset(**TINY | FLOW_ONLY, keep=keep) | {"experiments": "gfn"}
    project = ImportingProject(tmp_path, config, prefix="posvc")
    render_demo(SourceSettings("demo", clips=8), tmp_path / "clips")
    videos = sorted(path.stem for path in (tmp_path / "clips").iterdir())
    stages = ["decode", "compute_flow", "extract"] if keep == "all" else ["extract"]
    write_table(tmp_path / "captions.csv", videos[:-1])
    project.run("posvc_features")
    assert computed(project) == dict.fromkeys(stages, 7)
    assert project.pending("posvc_features") == {}

    shutil.rmtree(tmp_path / "posvc/results/mine/logs")
    write_table(tmp_path / "captions.csv", videos)
    project.run("posvc_features")
    assert computed(project) == dict.fromkeys(stages, 1)
    assert not (tmp_path / "results").exists()

    added = features(project)
    shutil.rmtree(tmp_path / "posvc/results/mine/logs")
    project.run("posvc_features", "--forcerun", "posvc_extract")
    assert computed(project)["extract"] == 8
    np.testing.assert_equal(features(project), added)


def test_two_datasets_over_the_same_videos_compute_no_clip_twice(tmp_path):
    config = own_dataset(**TINY | FLOW_ONLY, keep="flow") | {"experiments": "gfn"}
    config["datasets"]["more"] = config["datasets"]["mine"] | {"captions": "more.csv", "shards": 2}
    project = Project(tmp_path, config | {"dataset": "mine,more"})
    render_demo(SourceSettings("demo", clips=6), tmp_path / "clips")
    videos = sorted(path.stem for path in (tmp_path / "clips").iterdir())
    write_table(tmp_path / "captions.csv", videos[:-1])
    write_table(tmp_path / "more.csv", [f"clips/{video}.mp4" for video in videos])
    project.run("features")
    for rule in ("compute_flow", "extract"):
        counts = [
            json.loads(p.read_text()) for p in tmp_path.glob(f"results/*/logs/{rule}/*/*.progress")
        ]
        assert sum(count["done"] for count in counts) == 5 + 6
        assert sum(count["done"] - count["resumed"] for count in counts) == 6


def test_no_shard_of_the_demo_takes_another_clip_for_its_own(tmp_path):
    project = Project(tmp_path, {"datasets": {"demo": {"clips": 6, "shards": 2}}})
    project.run("flow", "--resources", "slots=1")  # one by one, so that a later one could copy
    stored = []
    for shard in project.results("demo").glob("flow/*/*.h5"):
        with h5py.File(shard) as file:
            stored += [video["data"][()].tobytes() for video in file.values()]
    assert len(set(stored)) == 6
