"""Which jobs each change reruns: the table in docs/workflow.md, asked of Snakemake itself.

The jobs are marked as finished without running, so there is no `.snakemake/` to lean on.
"""

import os
import shutil
import sys

import pytest

from tests.workflow.project import Project, copy_checkout, own_dataset, write_table

VIDEOS = [f"v{number}" for number in range(8)]

FINISH = """
import yaml
from posvc.plan import layout
from posvc.plan.build import build_plan
from posvc.plan.code import record_fingerprints
from posvc.settings.load import load_config

config = yaml.safe_load(open("mine.yaml"))
keep = config["datasets"]["mine"].get("keep", "all")
never_run = {"all": (), "flow": ("decode",), "features": ("decode", "compute_flow")}[keep]
plan = build_plan(load_config(config))
record_fingerprints(layout.CODE_RECORD, plan.fingerprints)
for job in plan.jobs:
    if job.rule in never_run or job.ticket.is_finished:
        continue
    job.ticket.issue({})
    for output in job.outputs:
        output.parent.mkdir(parents=True, exist_ok=True)
        if job.rule == "publish":
            output.mkdir(exist_ok=True)
            output /= ".snakemake_timestamp"
        output.write_text("{}")
    job.ticket.finish()
"""

TABLE = {"table": 1, "write_report": 1}
GATHERING = {"scoreboard": 1, **TABLE}


def captioning(models):
    return dict.fromkeys(["publish", "caption", "score", "trace"], models) | GATHERING


def training(models):
    return {"train_pos": models, "train_xe": models, **captioning(models)}


TEXT = {"corpus": 1, "tag": 1, "vocabulary": 1}
# Stills for the image backbone and grey frames for flow; then one shard of each backbone.
ONE_SHARD = {"decode": 2, "compute_flow": 1, "extract": 2, "index_features": 2}
SWAP = {"streams": {"content": "resnet50"}}
SWAPPED = {"fetch": 1, "extract": 2, "index_features": 1, **training(1)}


def finish(project):
    status, printed = project.call([sys.executable, "-c", FINISH])
    assert status == 0, printed


def start(folder, **settings):
    config = own_dataset(shards=2, splits=["test"], **settings)
    project = Project(folder / "work", config, copy_checkout(folder))
    (project.folder / "clips").mkdir()
    for video in VIDEOS:
        (project.folder / "clips" / f"{video}.mp4").write_text(video)
    write_table(project.folder / "captions.csv", VIDEOS)
    finish(project)
    return project


def dataset(**changes):
    return lambda project: project.configure({"datasets": {"mine": changes}})


def code(module, addition="\nCHANGED = True\n"):
    def edit(project):
        with (project.checkout / "posvc" / module).open("a") as file:
            file.write(addition)

    return edit


def edit_caption(project):
    write_table(project.folder / "captions.csv", VIDEOS, "a cat sleeps")


def add_video(project):
    (project.folder / "clips" / "new.mp4").write_text("new")
    write_table(project.folder / "captions.csv", [*VIDEOS, "new"])


def replace_video_keeping_size_and_date(project):
    video = project.folder / "clips" / "v5.mp4"
    before = video.stat()
    video.write_text("xx")
    os.utime(video, ns=(before.st_atime_ns, before.st_mtime_ns))


def relabel_row(project):
    project.configure({"table_definitions": {"main": {"rows": {"gfn": {"label": "Ours"}}}}})


def reword_comments_and_docstrings(project):
    for source in (project.checkout / "posvc").rglob("*.py"):
        text = source.read_text().replace('"""', '"""Reworded. ', 1)
        source.write_text(f"# A comment.\n{text}\n\n")


def touch_inputs_and_stored_frames(project):
    for pattern in ("clips/*", "captions.csv", "mine.yaml", "results/mine/frames/*/*.h5"):
        for path in project.folder.glob(pattern):
            path.touch()


def reinstall_elsewhere(project):
    (project.folder / "new").mkdir()
    project.checkout = copy_checkout(project.folder / "new")
    project.environment["PYTHONPATH"] = str(project.checkout)


def move_videos(project):
    (project.folder / "clips").rename(project.folder / "moved")
    dataset(videos="moved")(project)


def upgrade_untracked(project):
    code("video/decode.py")(project)
    code("training/loop.py")(project)
    project.configure({"track_code": False})


def swap_after_deleting_frames(project):
    shutil.rmtree(project.results("mine") / "frames")
    dataset(**SWAP)(project)


def swap_and_back(project):
    dataset(**SWAP)(project)
    finish(project)
    dataset(streams={"content": "resnet18"})(project)


def dry_run_of_a_change_then_undo(project):
    dataset(search={"beam": 2})(project)
    project.pending()
    dataset(search={"beam": 5})(project)


CHANGES = {
    "a caption": (edit_caption, TEXT | training(2)),
    "an added video": (add_video, ONE_SHARD | TEXT | training(2)),
    "a replaced video": (replace_video_keeping_size_and_date, ONE_SHARD | training(2)),
    "beam size": (dataset(search={"beam": 2}), captioning(2)),
    "a learning rate": (
        dataset(training={"gfn": {"xe": {"learning_rate": 0.5}}}),
        {"train_xe": 1, **captioning(1)},
    ),
    "a table's layout": (relabel_row, TABLE),
    "a backbone": (dataset(**SWAP), SWAPPED),
    "a backbone, after deleting the frames": (swap_after_deleting_frames, SWAPPED | {"decode": 2}),
    "a backbone, and back": (swap_and_back, captioning(1)),
    "what is kept": (dataset(keep="features"), {"write_report": 1}),
    "the flow's code": (
        code("flow/interface.py"),
        {"compute_flow": 2, "extract": 2, "index_features": 1, "gallery": 1, **training(2)},
    ),
    "a backbone's code": (
        code("backbones/timm_models.py"),
        {"extract": 2, "index_features": 1, **training(2)},
    ),
    "a model's code": (code("models/asgn/model.py"), training(1)),
    "beam search's code, which validation runs too": (code("search/beam.py"), training(2)),
    "the captioning's code": (
        code("inference/captions.py"),
        {"caption": 2, "score": 2, **GATHERING},
    ),
    "the scoring's code": (code("metrics/scoring.py"), {"score": 2, **GATHERING}),
    "code, with tracking off": (upgrade_untracked, {}),
    "comments and docstrings": (reword_comments_and_docstrings, {}),
    "touched files": (touch_inputs_and_stored_frames, {}),
    "a reinstall": (reinstall_elsewhere, {}),
    "moved videos": (move_videos, {}),
    "a change that was only planned": (dry_run_of_a_change_then_undo, {}),
}


@pytest.mark.parametrize(("change", "expected"), CHANGES.values(), ids=CHANGES)
def test_a_change_reruns_exactly_what_it_affects(tmp_path, change, expected):
    project = start(tmp_path)
    change(project)
    assert project.pending() == expected


def test_other_thread_counts_rerun_nothing(tmp_path):
    assert start(tmp_path).pending("--set-threads", "extract=2", "train_xe=2") == {}


@pytest.mark.parametrize("keep", ["flow", "features"])
def test_a_swap_with_frames_discarded_leaves_other_features_alone(tmp_path, keep):
    project = start(tmp_path, keep=keep)
    dataset(**SWAP)(project)
    assert project.pending() == SWAPPED


def test_a_stage_target_asks_for_that_stage_only(tmp_path):
    project = start(tmp_path)
    add_video(project)
    assert project.pending("flow") == {"decode": 1, "compute_flow": 1, "flow": 1}
