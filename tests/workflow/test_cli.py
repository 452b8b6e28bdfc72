import json
import re
import sys
from importlib.metadata import version

import pytest

from posvc.cli.run import snakemake_arguments
from tests.workflow.project import CHECKOUT, POSVC, Project, own_dataset, write_table

HEAVY = ("torch", "numba", "av", "cv2", "h5py", "matplotlib")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, own_dataset())


def imported(project, *arguments):
    status, printed = project.call([sys.executable, "-X", "importtime", *arguments])
    assert status == 0, printed[-2000:]
    return {line.rpartition("|")[2].strip() for line in printed.splitlines()}


def test_help_imports_no_torch(project):
    modules = imported(project, "-m", "posvc", "--help")
    assert "posvc.cli.caption" in modules
    assert modules.isdisjoint(HEAVY)


def test_planning_imports_no_torch(project):
    modules = imported(project, "-m", "snakemake", "-s", CHECKOUT / "Snakefile", "-n", "-c1")
    assert "posvc.plan.views" in modules
    assert modules.isdisjoint(HEAVY)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mine.yaml", "--model", "x", "--pos", "ART NOWN"], "NOUN"),
        (["absent.mp4", "--model", "x"], "There is no file or folder absent.mp4"),
        ([".", "--model", "x"], "holds no videos"),
        (["mine.yaml", "--model", "x", "--explain", "clip.mp4"], "writes a web page"),
        (["mine.yaml", "--model", "."], "is not a model folder"),
    ],
)
def test_caption_names_a_mistake(project, arguments, message):
    status, printed = project.call([*POSVC, "caption", *arguments])
    assert status == 1
    assert message in printed
    assert "Traceback" not in printed


def test_score_prints_pycocoevalcaps_names_and_scale(project):
    captions = [
        {"image_id": 1, "caption": "A dog runs home."},
        {"image_id": 2, "caption": "Two cats sleep well."},
    ]
    (project.folder / "said.json").write_text(json.dumps(captions))
    (project.folder / "true.json").write_text(json.dumps({"annotations": captions}))
    status, printed = project.call([*POSVC, "score", "said.json", "true.json", "--json"])
    assert status == 0, printed
    perfect = dict.fromkeys(["Bleu_1", "Bleu_2", "Bleu_3", "Bleu_4", "METEOR", "ROUGE_L"], 1)
    expected, found = perfect | {"CIDEr": 10, "clips": 2, "out_of": 2}, json.loads(printed)
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-4)


def test_doctor_names_missing_videos_and_the_disk_needed(project, data):
    videos = sorted(path.stem for path in (data / "msvd/videos").iterdir())[:3]
    (project.folder / "clips").symlink_to(data / "msvd/videos")
    write_table(project.folder / "captions.csv", [*videos, "lost"])
    status, printed = project.call([*POSVC, "doctor", "--configfile", "mine.yaml"])
    assert status == 1
    for expected in (
        "GPU",
        "Java",
        "opencv-cuda",
        "resnet18",
        "textblob",
        "of disk",
        "lost: missing",
    ):
        assert expected in printed


def test_version(project):
    assert project.call([*POSVC, "--version"]) == (0, f"posvc {version('posvc')}\n")


def test_status_says_that_nothing_has_run_here(project):
    status, printed = project.call([*POSVC, "status"])
    assert status == 1
    assert "No run was started" in printed


@pytest.mark.parametrize(
    ("dataset", "least", "most"), [("msrvtt", 600, 900), ("activitynet", 20, 200)]
)
def test_doctor_estimates_the_disk_with_no_video_at_hand(tmp_path, data, dataset, least, most):
    captions = {"captions": str(data / "annotations" / dataset)}
    captions |= {"keep": "all"} if dataset == "msrvtt" else {}  # whatever this disk would hold
    project = Project(tmp_path, {"dataset": dataset, "datasets": {dataset: captions}})
    _, printed = project.call([*POSVC, "doctor", "--configfile", "mine.yaml"])
    assert least < float(re.search(r"needs about ([\d.]+)GB", printed)[1]) < most
    assert re.search(r"[1-9]\S* GPU-hours for the videos, up to [1-9]", printed)


def test_run_finds_the_packaged_profile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = snakemake_arguments(["features", "--profile", "profiles/slurm"])
    assert arguments[2:] == ["features", "--profile", str(CHECKOUT / "profiles/slurm")]
