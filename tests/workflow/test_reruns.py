"""Which jobs each change reruns: the table in docs/workflow.md, asked of Snakemake itself."""

import os
import re
import shutil

import pytest

from tests.models.example import blocks
from tests.workflow.pretended import VIDEOS, pretended
from tests.workflow.project import ImportingProject, copy_checkout, write_table

TABLE = {"table": 1, "write_report": 1}
GATHERING = {"scoreboard": 1, "previews": 1, **TABLE}
BASELINE = {"constant_sentence": 1}


def captioning(models):
    return dict.fromkeys(["publish", "caption", "score", "trace"], models) | GATHERING


def training(models):
    return {"train_pos": models, "train_xe": models, **captioning(models)}


TEXT = {"corpus": 1, "tag": 1, "vocabulary": 1, **BASELINE}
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


def edit_test_reference_and_beam(project):
    edit_test_reference(project)
    dataset(search={"beam": 2})(project)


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


def spoil(pattern, how):
    def change(project):
        path = sorted(project.results("mine").glob(pattern))[0]
        path.write_bytes(path.read_bytes()[:9]) if how == "truncate" else path.unlink()

    return change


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
    for path in project.checkout.rglob("*"):
        path.touch()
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


def keep_less_and_delete_the_rest(project):
    dataset(keep="features")(project)
    for store in ("frames", "flow"):
        shutil.rmtree(project.results("mine") / store)


def store_frames_again_without_flow(project):
    shutil.rmtree(project.results("mine") / "flow")
    for path in project.results("mine").glob("frames/*/*.h5"):
        path.write_text("other bytes, as a new decoder's name in the header would make them" * 2)


def swap_and_back(project):
    dataset(**SWAP)(project)
    project.pretend()
    dataset(streams={"content": "resnet18"})(project)


def dry_run_of_a_change_then_undo(project):
    dataset(search={"beam": 2})(project)
    project.pending()
    dataset(search={"beam": 5})(project)


CHANGES = {
    "a caption": (edit_caption, TEXT | training(2)),
    "a test reference": (edit_test_reference, {"references": 1, "score": 2} | BASELINE | GATHERING),
    "a test reference and the beam": (
        edit_test_reference_and_beam,
        {"references": 1} | BASELINE | captioning(2),
    ),
    "a truncated index": (
        spoil("features/*/index.json", "truncate"),
        {"index_features": 1, **training(2)},
    ),
    "truncated captions": (
        spoil("captions/gfn/*/test.json", "truncate"),
        {"caption": 1, "score": 1, **GATHERING},
    ),
    "a deleted shard": (
        spoil("features/*/maps-*", "delete"),
        {"extract": 1, "index_features": 1, **training(2)},
    ),
    "an added video": (add_video, ONE_SHARD | TEXT | training(2)),
    "a replaced video": (replace_video_keeping_size_and_date, ONE_SHARD | training(2)),
    "beam size": (dataset(search={"beam": 2}), captioning(2)),
    "a learning rate": (
        dataset(training={"gfn": {"xe": {"learning_rate": 0.5}}}),
        {"train_xe": 1, **captioning(1)},
    ),
    "a table's layout": (relabel_row, TABLE),
    "a backbone": (dataset(**SWAP), SWAPPED),
    "a backbone, after deleting the frames": (swap_after_deleting_frames, SWAPPED),
    "a backbone, and back": (swap_and_back, captioning(1)),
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
    "beam search's code, which validation runs too": (code("search/beam.py"), training(2)),
    "the captioning's code": (
        code("inference/captions.py"),
        {"caption": 2, "trace": 2, "score": 2, **GATHERING},
    ),
    "the scoring's code": (code("metrics/scoring.py"), {"score": 2} | BASELINE | GATHERING),
    "the learning rate's schedule": (code("training/schedule.py"), training(2)),
    "a script": (edit_script, {"score": 2, **GATHERING}),
    "a new family and a new type of backbone": (add_a_family_and_a_backbone_type, {}),
    "the words of errors": (reword_errors, {}),
    "code, with tracking off": (upgrade_untracked, {}),
    "comments and docstrings": (reword_comments_and_docstrings, {}),
    "touched files": (touch_inputs_and_stored_frames, {}),
    "a reinstall": (reinstall_elsewhere, {}),
    "moved videos": (move_videos, {"previews": 1, "write_report": 1}),  # it links to them
    "a change that was only planned": (dry_run_of_a_change_then_undo, {}),
}


@pytest.mark.parametrize(("change", "expected"), CHANGES.values(), ids=CHANGES)
def test_a_change_reruns_exactly_what_it_affects(project, change, expected):
    change(project)
    assert project.pending() == expected


@pytest.mark.slow
@pytest.mark.parametrize(("change", "expected"), CHANGES.values(), ids=CHANGES)
def test_the_same_as_a_module_and_then_without_snakemakes_records(project, change, expected):
    change(project)
    importing = ImportingProject(project.folder, project.config, project.checkout)
    assert importing.pending() == expected
    shutil.rmtree(project.folder / ".snakemake")
    assert importing.pending() == expected


def test_results_restored_from_a_backup_are_not_taken_for_the_newer_ones(project):
    shutil.copytree(project.folder / "results", project.folder / "backup")
    dataset(search={"beam": 2})(project)
    project.run("--touch")
    shutil.copytree(project.folder / "backup", project.folder / "results", dirs_exist_ok=True)
    assert project.pending() == captioning(2)


def test_a_change_is_noticed_with_only_snakemakes_metadata_gone(project):
    shutil.rmtree(project.folder / ".snakemake/metadata")
    dataset(search={"beam": 2})(project)
    assert project.pending() == captioning(2)


def test_a_profile_of_the_first_release_still_notices_changes(project):
    dataset(search={"beam": 2})(project)
    assert project.pending("--rerun-triggers", "mtime") == captioning(2)


def test_other_thread_counts_rerun_nothing(project):
    assert project.pending("--set-threads", "extract=2", "train_xe=2") == {}


@pytest.mark.slow
@pytest.mark.parametrize("keep", ["flow", "features"])
def test_a_swap_with_frames_discarded_leaves_other_features_alone(tmp_path, keep):
    project = pretended(tmp_path, keep=keep)
    dataset(**SWAP)(project)
    assert project.pending() == SWAPPED
    project.pretend()
    dataset(keep="all")(project)
    assert project.pending() == {"write_report": 1}


def test_a_stage_target_asks_for_that_stage_only(project):
    add_video(project)
    assert project.pending("flow") == {"decode": 1, "compute_flow": 1, "flow": 1}
