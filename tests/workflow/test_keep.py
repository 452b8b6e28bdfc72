"""`keep: auto` in real runs, on a disk whose free space the test sets."""

import json
import os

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

DISK = """import os, shutil, types
shutil.disk_usage = lambda _: types.SimpleNamespace(free=float(os.environ["FREE_BYTES"]))
"""
# By the estimate, features take 0.39 MB, and at 25 fps flow 0.88 MB and its frames 1.66 MB.
FOR_NOTHING, FOR_FEATURES, FOR_FLOW, FOR_ALL = "1e5", "9e5", "2e6", "1e9"


def make(kind, folder, **keys):
    config = own_dataset(**TINY | FLOW_ONLY, flow={"fps": 25}) | {"experiments": "gfn"}
    project = kind(folder, config, **keys)
    render_demo(SourceSettings("demo", clips=8), folder / "clips")
    write_table(folder / "captions.csv", sorted(path.stem for path in (folder / "clips").iterdir()))
    (folder / "sitecustomize.py").write_text(DISK)
    project.environment["PYTHONPATH"] += f"{os.pathsep}{folder}"
    return project


def test_a_dry_or_refused_run_records_no_choice(tmp_path):
    project = make(Project, tmp_path)
    project.environment["FREE_BYTES"] = FOR_FLOW
    printed = project.run("features", "--dry-run")
    assert "mine will not keep its frames (1.66MB)," in printed
    assert "rule compute_flow:" in printed and "rule decode:" not in printed
    assert not (tmp_path / "results").exists()
    project.environment["FREE_BYTES"] = FOR_NOTHING
    assert "That is too little" in project.failure("features")
    assert not (project.results("mine") / "keep.json").exists()


@pytest.mark.slow
def test_a_module_follows_its_choice_until_a_larger_selection_no_longer_fits(tmp_path):
    project = make(ImportingProject, tmp_path, prefix="posvc")
    results = tmp_path / "posvc/results/mine"

    def run(free):
        project.environment["FREE_BYTES"] = free
        project.run("posvc_features")
        stored = [len(list(results.glob(f"{store}/*/*.h5"))) for store in ("frames", "flow")]
        return json.loads((results / "keep.json").read_text())["keep"], stored

    assert run(FOR_FLOW) == ("flow", [0, 1])
    project.configure({"datasets": {"mine": {"flow": {"fps": 24}}}})
    project.environment["FREE_BYTES"] = FOR_ALL
    assert project.pending("posvc_features").keys() & {"decode", "compute_flow"} == {"compute_flow"}
    assert run(FOR_FEATURES) == ("features", [0, 1])
    project.environment["FREE_BYTES"] = FOR_ALL
    assert project.pending("posvc_features") == {}
