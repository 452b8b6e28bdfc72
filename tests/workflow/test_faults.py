"""Runs that are killed, or meet bad videos, missing weights or no Java."""

import csv
import os
import shutil
import socket
import subprocess
import time

import psutil
import pytest
from filelock import FileLock

from posvc.datasets.demo_render import render_demo
from posvc.settings.corpus import SourceSettings
from tests.workflow.project import (
    FLOW_ONLY,
    TINY,
    TINY_DEMO,
    Project,
    job_counts,
    own_dataset,
    write_table,
)

GFN_ALONE = {"experiments": "gfn"}


@pytest.fixture
def mine(tmp_path):
    project = Project(tmp_path, own_dataset(**TINY | FLOW_ONLY | {"shards": 2}) | GFN_ALONE)
    render_demo(SourceSettings("demo", clips=8), tmp_path / "clips")
    project.videos = sorted((tmp_path / "clips").glob("*.mp4"))
    write_table(tmp_path / "captions.csv", [video.stem for video in project.videos])
    return project


def spoil(project):
    empty, truncated = project.videos[-2:]
    empty.write_bytes(b"")
    truncated.write_bytes(truncated.read_bytes()[:600])
    return empty, truncated


def test_missing_and_unreadable_videos_are_named_in_one_list(mine):
    empty, truncated = spoil(mine)
    mine.videos[3].unlink()
    printed = mine.failure()
    assert "3 of the 8 videos" in printed
    assert all(video.stem in printed for video in (empty, truncated, mine.videos[3]))
    assert "bad_videos: skip" in printed


@pytest.mark.slow
def test_bad_videos_stop_the_run_and_skipping_them_reuses_its_work(mine):
    empty, truncated = spoil(mine)
    with (mine.folder / "captions.csv").open("a") as table:
        table.write("gone,a cat sleeps,test\n")
    (mine.folder / "clips" / "gone.mp4").touch()
    printed = mine.failure("features")
    assert all(name in printed for name in (empty.name, truncated.name, "gone.mp4"))

    table = {"title": "T", "kind": "scores", "metrics": ["CIDEr"], "rows": {"gfn": {"label": "G"}}}
    mine.configure({"datasets": {"mine": {"bad_videos": "skip"}}})
    mine.configure({"tables": "one", "table_definitions": {"one": table}})
    assert not {"decode", "compute_flow", "extract"} & set(job_counts(mine.run("tables")))
    with (mine.results("mine") / "tables" / "one.csv").open(encoding="utf-8-sig") as table_file:
        assert [row["clips"] for row in csv.DictReader(table_file)] == ["1"]  # of two

    mine.configure({"datasets": {"mine": {"bad_videos": "stop"}}})
    assert "index_features" in mine.pending("tables")


def test_missing_java_is_reported_before_any_job(mine, tmp_path):
    (tmp_path / "bin").mkdir()
    for program in ("bash", "which"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    mine.environment["PATH"] = str(tmp_path / "bin")
    assert "Scoring needs a Java runtime" in mine.failure()
    assert not (mine.results("mine") / "text").exists()


def test_a_failed_download_stops_the_run_before_any_long_job(mine, tmp_path):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{refusing.getsockname()[1]}/rgb.pt"
        mine.configure({"backbones": {"i3d_rgb": {"weights": url}}})
        mine.configure({"datasets": {"mine": {"streams": {"content": "i3d_rgb"}}}})
        mine.environment |= {"POSVC_HOME": str(tmp_path / "home"), "no_proxy": "127.0.0.1"}
        printed = mine.failure("features")
    assert url in printed
    assert str(tmp_path / "home") in printed
    assert not (mine.results("mine") / "logs" / "decode").exists()


def test_a_second_run_on_the_same_dataset_is_refused(mine):
    with FileLock(mine.folder / "results/.posvc/locks/mine"):
        assert "Another run is writing to results/mine" in mine.failure("tags")


def kill_during(project, rule):
    """Start the workflow, and kill -9 all its processes once a job of `rule` is at work."""
    run = psutil.Popen(
        project.command("scores"),
        cwd=project.folder,
        env=os.environ | project.environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while not any((project.folder / "results/.posvc/jobs" / rule).rglob("lock")):
        assert run.poll() is None, f"the run ended before {rule}"
        time.sleep(0.01)
    for process in [run, *run.children(recursive=True)]:
        process.kill()
    run.wait()


@pytest.mark.slow
def test_the_same_command_carries_on_after_kill_9_in_each_stage(tmp_path):
    whole, broken = (Project(tmp_path / name, TINY_DEMO | GFN_ALONE) for name in ("a", "b"))
    for project in whole, broken:
        project.configure({"datasets": {"demo": FLOW_ONLY}})
    whole.run("scores")

    for rule in ("decode", "compute_flow", "extract", "train_pos", "train_xe", "caption", "score"):
        kill_during(broken, rule)
    broken.run("scores")

    for file in ("models/gfn/seed-0/model.safetensors", "scores.csv"):
        assert (broken.results("demo") / file).read_bytes() == (
            whole.results("demo") / file
        ).read_bytes()
