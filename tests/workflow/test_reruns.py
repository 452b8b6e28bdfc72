"""Which jobs each change reruns: the table in docs/workflow.md, asked of Snakemake itself."""

import os
import re
import shutil
import sys

import pytest

from posvc.plan.versions import MODULES, STAGES
from posvc.store.record import RECORD, record_versions
from tests.models.example import blocks
from tests.workflow.pretended import VIDEOS, pretended
from tests.workflow.project import CHECKOUT, ImportingProject, copy_checkout, write_table

TABLE = {"table": 1, "write_report": 1}
GATHERING = {"scoreboard": 1, "previews": 1, **TABLE}
BASELINE = {"constant_sentence": 1}


def captioning(models):
    return dict.fromkeys(["publish", "caption", "score", "trace"], models) | GATHERING


def training(models):
    return {"train_pos": models, "train_xe": models, **captioning(models)}


TEXT = {"corpus": 1, "vocabulary": 1, **BASELINE}
# Stills for the image backbone and grey frames for flow; then one shard of each backbone.
ONE_SHARD = {"decode": 2, "compute_flow": 1, "extract": 2, "index_features": 2}
SWAP = {"streams": {"content": "resnet50"}}
SWAPPED = {"fetch": 1, "extract": 2, "index_features": 1, **training(1)}


def dataset(**changes):
    return lambda project: project.configure({"datasets": {"mine": changes}})


def code(module, addition="\nCHANGED = True\n"):
    def edit(project):
        with (project.checkout / "posvc" / module).open("a") as file:
            file.write(addition)

    return edit


def edit_caption(project):
    write_table(project.folder / "captions.csv", VIDEOS, "a cat sleeps")


def edit_test_reference(project):
    write_table(project.folder / "captions.csv", VIDEOS, test_caption="a cat sleeps")


def reword_errors(project):
    changed = 0
    for source in (project.checkout / "posvc").rglob("*.py"):
        text, count = re.subn(
            "only sound|Get a new copy|Mend it|Correct the start",
            "Try again, {0}",
            source.read_text(),
        )
        source.write_text(text)
        changed += count * ("report" not in source.parts)
    assert changed > 10


def add_a_family_and_a_backbone_type(project):
    package = project.checkout / "posvc"
    (package / "models/other").mkdir()
    (package / "models/other/__init__.py").write_text(blocks("python")[0])
    shutil.copy(package / "backbones/timm_models.py", package / "backbones/other.py")
    for file, before, new in [
        ("families.py", r"BUILT_IN = \{", '"other": "posvc.models.other", '),
        ("backbones.py", r"_TYPES = \{", '"other": _Type("posvc.backbones.other"), '),
    ]:
        text, count = re.subn(f"({before})", rf"\1{new}", (package / "settings" / file).read_text())
        assert count == 1
        (package / "settings" / file).write_text(text)


def edit_script(project):
    with (project.checkout / "workflow_scripts/score.py").open("a") as file:
        file.write("CHANGED = True\n")


def delete(pattern):
    return lambda project: sorted(project.results("mine").glob(pattern))[0].unlink()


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


def touch_inputs(project):
    for pattern in ("clips/*", "captions.csv", "mine.yaml", "results/mine/frames/*/*.h5"):
        for path in project.folder.glob(pattern):
            path.touch()


def reinstall_elsewhere(project):
    (project.folder / "new").mkdir()
    project.checkout = copy_checkout(project.folder / "new")
    for path in project.checkout.rglob("*"):
        path.touch()
    project.environment["PYTHONPATH"] = str(project.checkout)


def move_videos(project):
    (project.folder / "clips").rename(project.folder / "moved")
    dataset(videos="moved")(project)


def upgrade_untracked(project):
    """Its real jobs would have left this record."""
    record_versions(project.folder / "results" / RECORD, dict.fromkeys([*STAGES, *MODULES], "1"))
    code("training/loop.py")(project)
    code("backbones/timm_models.py")(project)
    project.configure({"track_code": False})


def swap_after_deleting_frames(project):
    shutil.rmtree(project.results("mine") / "frames")
    dataset(**SWAP)(project)


def keep_less_and_delete_the_rest(project):
    dataset(keep="features")(project)
    for store in ("frames", "flow"):
        shutil.rmtree(project.results("mine") / store)


def store_frames_again_without_flow(project):
    shutil.rmtree(project.results("mine") / "flow")
    for path in project.results("mine").glob("frames/*/*.h5"):
        path.write_text("other bytes, as a new decoder's name in the header would make them" * 2)


def dry_run_of_a_change_then_undo(project):
    before = project.config
    dataset(search={"beam": 2})(project)
    project.pending()
    project.config = before
    project.configure({})


def undo(change):
    """The change is made and run to its end, and then taken back."""

    def there_and_back(project):
        before = project.config, (project.folder / "captions.csv").read_bytes()
        change(project)
        project.pretend()
        project.config = before[0]
        project.configure({})
        (project.folder / "captions.csv").write_bytes(before[1])

    return there_and_back


def give_all_files_one_date(project):
    for path in project.folder.rglob("*"):
        os.utime(path, (1e9, 1e9))


def date_the_results_backwards(project):
    for age, kind in enumerate(["frames", "flow", "features", "text", "runs/pos", "runs/xe"]):
        for path in project.results("mine").glob(f"{kind}/**/*"):
            os.utime(path, (1e9 - age, 1e9 - age))


def lose_hidden_records(project):
    shutil.rmtree(project.folder / "results/.posvc")


def rename_dataset(project):
    project.config["datasets"]["other"] = project.config["datasets"].pop("mine")
    project.configure({"dataset": "other"})


def replace_test_video(project):
    (project.folder / "clips" / "v1.mp4").write_text("another")


def release(answer):
    """A release edits the schedule's code, and locks it."""

    def upgrade(project):
        code("training/schedule.py")(project)
        tool = [sys.executable, CHECKOUT / "tools/lock_versions.py", answer, "train"]
        assert project.call(tool) == (0, "")

    return upgrade


RATE = dataset(training={"gfn": {"xe": {"learning_rate": 0.5}}})
CHANGES = {
    "a caption": (edit_caption, {"tag": 1} | TEXT | training(2)),
    "a caption, and back": (undo(edit_caption), TEXT | captioning(2)),
    "a test reference": (edit_test_reference, {"references": 1, "score": 2} | BASELINE | GATHERING),
    "a deleted shard": (
        delete("features/*/maps-*"),
        {"extract": 1, "index_features": 1, **captioning(2)},
    ),
    "an added video": (add_video, ONE_SHARD | {"tag": 1} | TEXT | training(2)),
    "a replaced video": (replace_video_keeping_size_and_date, ONE_SHARD | training(2)),
    "a replaced test video": (replace_test_video, ONE_SHARD | {"gallery": 1} | captioning(2)),
    "beam size": (dataset(search={"beam": 2}), captioning(2)),
    "a learning rate": (RATE, {"train_xe": 1, **captioning(1)}),
    "a table's layout": (relabel_row, TABLE),
    "a backbone": (dataset(**SWAP), SWAPPED),
    "a backbone, after deleting the frames": (swap_after_deleting_frames, SWAPPED),
    "a backbone, and back": (undo(dataset(**SWAP)), captioning(1)),
    "what is kept": (dataset(keep="features"), {"write_report": 1}),
    "what is kept, with the rest deleted": (keep_less_and_delete_the_rest, {"write_report": 1}),
    "frames stored again, with flow deleted": (store_frames_again_without_flow, {}),
    "the flow's code": (
        code("flow/interface.py"),
        {"compute_flow": 2, "extract": 2, "index_features": 1, "gallery": 1, **training(2)},
    ),
    "a backbone's code": (
        code("backbones/timm_models.py"),
        {"extract": 2, "index_features": 1, **training(2)},
    ),
    "a model's code": (code("models/asgn/model.py"), training(1)),
    "the schedule's code": (code("training/schedule.py"), training(2)),
    "a release with the same results": (release("--same"), {}),
    "a release with other results": (release("--changed"), training(2)),
    "the captioning's code": (
        code("inference/captions.py"),
        {"caption": 2, "trace": 2, "score": 2, **GATHERING},
    ),
    "a script": (edit_script, {"score": 2, **GATHERING}),
    "a new family and a new type of backbone": (add_a_family_and_a_backbone_type, {}),
    "the words of errors": (reword_errors, {}),
    "code, with tracking off": (upgrade_untracked, {}),
    "comments and docstrings": (reword_comments_and_docstrings, {}),
    "touched files": (touch_inputs, {}),
    "one date for all files": (give_all_files_one_date, {}),
    "results older than their inputs": (date_the_results_backwards, {}),
    "the loss of results/.posvc": (lose_hidden_records, {}),
    "a reinstall": (reinstall_elsewhere, {}),
    "moved videos": (move_videos, {"previews": 1, "write_report": 1}),  # it links to them
    "a change that was only planned": (dry_run_of_a_change_then_undo, {}),
}
# To Snakemake these are "a model's code" or no change at all, so a module need not try them too.
PLANNERS_ALONE = {"the flow's code", "a backbone's code", "the schedule's code"}
PLANNERS_ALONE |= {"a release with other results", "a new family and a new type of backbone"}
PLANNERS_ALONE |= {"the words of errors"}
COSTLY = {"decode", "compute_flow", "extract", "tag", "train_pos", "train_xe", "train_scst"}


@pytest.mark.parametrize(("change", "expected"), CHANGES.values(), ids=CHANGES)
def test_a_change_reruns_exactly_what_it_affects(project, change, expected):
    change(project)
    assert project.pending() == expected


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in CHANGES if name not in PLANNERS_ALONE])
def test_the_same_as_a_module_and_then_with_no_records_and_no_dates(project, name):
    change, expected = CHANGES[name]
    change(project)
    importing = ImportingProject(project.folder, project.config, project.checkout)
    assert importing.pending() == expected
    shutil.rmtree(project.folder / ".snakemake")
    give_all_files_one_date(project)
    assert importing.pending() == expected


@pytest.mark.slow
def test_an_interrupted_retraining_that_is_undone_has_lost_nothing(project):
    """The placeholders for features make the training fail."""
    weights = {p: p.read_bytes() for p in project.results("mine").glob("runs/**/*.safetensors")}
    edit_caption(project)
    assert project.call(project.command("results/mine/models/gfn/seed-0"))[0] == 1
    assert list(project.results("mine").glob("logs/train_pos/*/*.log"))
    write_table(project.folder / "captions.csv", VIDEOS)
    assert not COSTLY & set(project.pending())
    assert len(weights) == 4
    assert weights == {path: path.read_bytes() for path in weights}


def test_a_view_that_was_selected_but_never_remade_is_not_taken_for_current(project):
    dataset(search={"beam": 2})(project)
    project.run("--until", "select")
    shutil.rmtree(project.folder / ".snakemake")
    give_all_files_one_date(project)
    assert project.pending() == captioning(2)


@pytest.mark.parametrize(
    ("change", "rule"), [(RATE, "train_xe"), (edit_caption, "tag"), (add_video, "extract")]
)
def test_a_file_that_is_asked_for_by_its_path_follows_a_change(project, change, rule):
    change(project)
    assert {rule, "publish", "scoreboard"} <= set(project.pending("results/mine/scores.csv"))


def test_a_renamed_dataset_links_its_results_and_computes_nothing(project):
    rename_dataset(project)
    assert not COSTLY & set(project.pending())
    project.run("--until", "adopt")
    planned = project.pending()
    assert not {"adopt", *COSTLY} & set(planned)
    assert planned["publish"] == 2


def test_a_new_learning_rate_leaves_an_untrained_model_alone(tmp_path):
    project = pretended(tmp_path, experiments=["vlm", "vlm-zero-shot"], tables=[])
    dataset(training={"vlm": {"xe": {"learning_rate": 0.5}}}, vlm={"rank": 4})(project)
    assert project.pending()["train_xe"] == 1


def test_other_thread_counts_rerun_nothing(project):
    assert project.pending("--set-threads", "extract=2", "train_xe=2") == {}


def test_storing_the_frames_again_reruns_nothing_that_was_made_from_them(project):
    shutil.rmtree(project.results("mine") / "frames")
    assert project.pending("frames", "report") == {"decode": 4, "frames": 1}


def test_a_video_that_is_added_after_deleting_the_flow_brings_no_flow_back(project):
    for store in ("frames", "flow"):
        shutil.rmtree(project.results("mine") / store)
    add_video(project)
    assert project.pending("features") == {"extract": 2, "index_features": 2, "features": 1}


def test_a_second_dataset_brings_no_flow_back_for_features_that_it_can_copy(project):
    for store in ("frames", "flow"):
        shutil.rmtree(project.results("mine") / store)
    project.configure({"datasets": {"two": project.config["datasets"]["mine"] | {"shards": 3}}})
    assert COSTLY & set(project.pending("features", "--config", "dataset=mine,two")) == {"extract"}


def test_a_stage_target_asks_for_that_stage_only(project):
    add_video(project)
    assert project.pending("flow") == {"decode": 1, "compute_flow": 1, "flow": 1}
