"""The papers' whole study, planned from the real annotations and placeholder videos."""

import re
from collections import Counter

import pytest

from posvc.datasets.contents import read_annotations
from posvc.settings.corpus import SourceSettings
from tests.workflow.project import Project

ANNOTATIONS = {
    "msvd": "msvd/annotations",
    "msrvtt": "annotations/msrvtt",
    "activitynet": "annotations/activitynet",
}
ABLATIONS = "encdec-f encdec-cg gfn encdec-f-i3d-m encdec-cg-i3d-m gfn-i3d-m"
ASGN_ABLATIONS = "asgn-plain asgn-l asgn-la asgn asgn-rl"
PAPERS_ROWS = {
    ("msrvtt", "gfn-1"): "gfn-c3d-m gfn-i3d-m gfn-ir-c3d gfn-ir-i3d gfn gfn-rl",
    ("msvd", "gfn-2"): "gfn gfn-rl",
    ("msrvtt", "gfn-3"): ABLATIONS,
    ("msrvtt", "gfn-4"): "encdec-mcb encdec-mlb encdec-add encdec-cg",
    ("activitynet", "gfn-activitynet"): ABLATIONS,
    ("msvd", "asgn-1"): ASGN_ABLATIONS,
    ("msrvtt", "asgn-1"): ASGN_ABLATIONS,
    ("msvd", "asgn-2"): "asgn-ensemble",
    ("msrvtt", "asgn-3"): "asgn-ensemble",
    ("msvd", "asgn-4"): "asgn-l asgn-plain",
    ("msvd", "asgn-5"): "asgn-aa asgn-v asgn-n asgn",
    ("msvd", "asgn-figure-3"): "asgn",
    ("msrvtt", "asgn-figure-3"): "asgn",
    ("msrvtt", "control"): "gfn gfn-control",
}


@pytest.fixture(scope="module")
def project(data, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("full"), {"dataset": ",".join(ANNOTATIONS)})
    project.configure({"datasets": {"msvd": {"keep": "all"}, "msrvtt": {"keep": "all"}}})
    for name, annotations in ANNOTATIONS.items():
        videos = project.folder / "data" / name / "videos"
        videos.mkdir(parents=True)
        videos.with_name("annotations").symlink_to(data / annotations)
        clips = read_annotations(SourceSettings(name, captions=data / annotations)).clips
        for video in {clip.video for clip in clips}:
            (videos / f"{video}.mp4").touch()
    return project


@pytest.fixture(scope="module")
def jobs(project):
    """Each planned job's rule, wildcards and inputs."""
    pattern = r"^rule (\w+):\n    input: (.*)\n(?:.+\n)*?    wildcards: (.*)"
    return [
        (rule, dict(pair.split("=") for pair in wildcards.split(", ")), inputs)
        for rule, inputs, wildcards in re.findall(pattern, project.run("--dry-run"), re.M)
    ]


def test_every_row_of_every_table_is_planned(jobs):
    planned = {
        (job["dataset"], job["table"]): set(re.findall(r"/captions/([^/]+)/", inputs))
        for rule, job, inputs in jobs
        if rule == "table"
    }
    assert planned == {table: set(rows.split()) for table, rows in PAPERS_ROWS.items()}


def test_shared_runs_are_trained_once(jobs):
    runs = Counter(
        (rule, job["run"].split("-")[0])
        for rule, job, _ in jobs
        if rule.startswith("train_") and job["dataset"] == "msvd"
    )
    # ASGN: five seeds for the ensemble, the first of which serves its six ablations too.
    assert runs == {
        ("train_pos", "gfn"): 1,
        ("train_xe", "gfn"): 1,
        ("train_scst", "gfn"): 1,
        ("train_pos", "asgn"): 5,
        ("train_xe", "asgn"): 5 + 6,
        ("train_scst", "asgn"): 5,
    }


def test_video_stages_stay_under_a_thousand_jobs_a_dataset(jobs):
    stages = ("decode", "compute_flow", "extract")
    counts = Counter(job["dataset"] for rule, job, _ in jobs if rule in stages)
    assert set(counts) == set(ANNOTATIONS)
    assert max(counts.values()) < 1000


def test_activitynet_stores_neither_frames_nor_flow(jobs):
    rules = {rule for rule, job, _ in jobs if job.get("dataset") == "activitynet"}
    assert rules & {"decode", "compute_flow", "extract"} == {"extract"}


def test_missing_data_is_named_for_every_dataset(tmp_path, data):
    (tmp_path / "data/msvd").mkdir(parents=True)
    (tmp_path / "data/msvd/annotations").symlink_to(data / ANNOTATIONS["msvd"])
    printed = Project(tmp_path, {"dataset": list(ANNOTATIONS)}).failure("--dry-run")
    assert "None of the 1,970 videos of msvd is in data/msvd/videos" in printed
    assert "data/msrvtt/annotations" in printed
    assert "videodatainfo.json" in printed
    assert "data/activitynet/annotations" in printed


def test_a_partial_dataset_needs_the_setting_and_reports_its_counts(tmp_path, data):
    msvd = {"videos": str(data / "msvd/videos"), "captions": str(data / ANNOTATIONS["msvd"])}
    project = Project(tmp_path, {"dataset": "msvd", "datasets": {"msvd": msvd}})
    printed = project.failure("--dry-run")
    assert "1,880 of the 1,970 videos" in printed
    assert "only_present" in printed
    project.configure({"datasets": {"msvd": {"only_present": True}}})
    assert "53 of 1,200 train, 6 of 100 val, 31 of 670 test" in project.run("--dry-run", "--quiet")
