"""The papers' backbones and model sizes, with random weights, from real clips to scores."""

import json
import math

import pytest

from tests.workflow.project import BRIEF_TRAINING, Project

pytestmark = pytest.mark.slow

BACKBONES = ["inception_resnet_v2", "i3d_flow", "resnet152", "c3d_conv5b"]
CLIPS = {"train": "-_hbPLsZvvo_5_8", "val": "0lh_UWF9ZP4_27_31", "test": "Kqb-mmkEWqU_1_5"}


def test_the_paper_preset_runs_from_real_clips_to_scores(tmp_path, data):
    rows = [
        f"{video},{caption},{split},0,0.7"
        for split, video in CLIPS.items()
        for caption in ("a dog is barking", "someone is slicing the food")
    ]
    (tmp_path / "captions.csv").write_text("\n".join(["video,caption,split,start,end", *rows]))
    mine = {
        "format": "table",
        "videos": str(data / "msvd/videos"),
        "captions": "captions.csv",
        "preset": "paper",
        "keep": "features",
        "shards": 1,
        "splits": ["test"],
        "text": {"tagger": {"type": "textblob"}},
        "training": BRIEF_TRAINING,
    }
    backbones = {name: {"weights": "random"} for name in BACKBONES}
    project = Project(
        tmp_path, {"dataset": "mine", "datasets": {"mine": mine}, "backbones": backbones}
    )

    printed = project.run("scores")

    scores = project.scores("mine")
    assert [row["experiment"] for row in scores] == ["gfn", "asgn"]
    assert all(math.isfinite(float(row["CIDEr"])) for row in scores)
    assert "random weights" in printed
    assert "of disk" in printed
    for experiment, widths in ("gfn", [1536, 1024]), ("asgn", [2048, 512]):
        recipe = project.results("mine") / "models" / experiment / "seed-0" / "recipe.json"
        assert [stream["width"] for stream in json.loads(recipe.read_text())["streams"]] == widths
    assert not list(project.results("mine").glob("f[rl]*/*/*.h5"))
