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

SMALL_DISK = "import shutil, types\nshutil.disk_usage = lambda _: types.SimpleNamespace(free=9e5)"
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
    printed = mine.run("tables")
    assert not {"decode", "compute_flow", "extract"} & set(job_counts(printed))
    assert all(name in printed for name in (empty.name, truncated.name, "They are left out"))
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


def test_a_run_that_will_not_fit_stops_before_any_job(mine):
    (mine.folder / "sitecustomize.py").write_text(SMALL_DISK)
    mine.environment["PYTHONPATH"] += f"{os.pathsep}{mine.folder}"
    mine.configure({"datasets": {"mine": {"flow": {"fps": 25}, "keep": "all"}}})
    printed = mine.failure("features")
    assert "That is too little" in printed
    assert "set 'keep: features' under datasets.mine" in printed
    assert not (mine.results("mine") / "logs").exists()


def test_datasets_that_fit_one_by_one_do_not_fit_together(mine):
    (mine.folder / "sitecustomize.py").write_text(SMALL_DISK)
    mine.environment["PYTHONPATH"] += f"{os.pathsep}{mine.folder}"
    mine.configure({"datasets": {"mine": {"keep": "features"}}})
    mine.configure(
        {"dataset": "mine,a,b", "datasets": dict.fromkeys("ab", mine.config["datasets"]["mine"])}
    )
    fitting, stopping = mine.failure("features").split("posvc: b needs")
    assert "a needs" in fitting
    assert "after the datasets above. That is too little" in stopping


def test_a_job_that_warns_and_is_then_killed_says_both(mine):
    dying = "import os, warnings\nwarnings.warn('Mind the gap.')\nos.kill(os.getpid(), 9)"
    (mine.folder / "dying.py").write_text(dying)
    backbone = {"type": "custom", "model": "dying.py:Absent", "input": "stills"}
    streams = {"content": "dying", "motion": "dying"}
    mine.configure({"backbones": {"dying": backbone}})
    mine.configure({"datasets": {"mine": {"streams": streams, "keep": "features", "shards": 1}}})
    printed = mine.failure("features")
    assert printed.count("posvc: warning: Mind the gap.") == 1
    assert "A job was killed" in printed


def test_a_video_with_far_fewer_frames_than_the_flow_gets_a_warning(mine, data):
    shutil.copy(data.parent / "inputs/videos/3-fps.mp4", mine.videos[0])
    mine.configure({"datasets": {"mine": {"flow": {"fps": 10, "short_side": 16}}}})
    printed = mine.run("flow")
    assert "1 of 8 videos have far fewer frames" in printed
    assert f"{mine.videos[0].name} has 3 fps" in printed


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("dataset: d\xe9mo".encode("latin-1"), "UTF-8"),
        (b"dataset: demo\nuse_gpu: true\ndataset: msvd", '"dataset" twice'),
        (
            b"a0: &a0 {x: 1}\n"
            + b"".join(b"a%d: &a%d {x: *a%d, y: *a%d}\n" % (n + 1, n + 1, n, n) for n in range(40)),
            "aliases",
        ),
    ],
    ids=["latin-1", "repeated key", "aliases without bound"],
)
def test_a_bad_config_is_named_before_snakemake_trips_on_it(tmp_path, content, said):
    project = Project(tmp_path, {})
    (tmp_path / "mine.yaml").write_bytes(content)
    printed = project.failure("--dry-run")
    assert "mine.yaml" in printed
    assert said in printed


def test_a_disk_that_is_full_while_planning_gets_a_plain_message(mine):
    no_room = "import os\ndef fsync(_): raise OSError(28, 'No space left')\nos.fsync = fsync"
    (mine.folder / "sitecustomize.py").write_text(no_room)
    mine.environment["PYTHONPATH"] += f"{os.pathsep}{mine.folder}"
    assert "is full" in mine.failure("tags")


def kill_during(project, rule):
    """Start the workflow, and kill -9 all its processes once a job of `rule` is at work."""
    run = psutil.Popen(
        project.command("scores"),
        cwd=project.folder,
        env=os.environ | project.environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while not any((project.folder / "results/demo/logs" / rule).rglob("*.lock")):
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
