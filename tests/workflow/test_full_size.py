"""The papers' whole study, planned from the real annotations and placeholder videos."""

import json
from collections import Counter

import pytest
from posvc.runner.job import bind

from posvc.datasets.contents import read_annotations
from posvc.files import to_json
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
    return project.plan().jobs


def tables(jobs):
    return [job.arguments["job"] for job in jobs if job.rule == "table"]


def test_every_row_of_every_table_is_planned(jobs):
    planned = {(t.dataset, t.name): {entry.experiment for entry in t.entries} for t in tables(jobs)}
    assert planned == {table: set(rows.split()) for table, rows in PAPERS_ROWS.items()}


def test_snakemake_plans_those_jobs(project, jobs):
    assert project.pending() == Counter(job.rule for job in jobs)


def test_shared_runs_are_trained_once(jobs):
    runs = Counter(
        (job.rule, job.wildcards["run"].split("-")[0])
        for job in jobs
        if job.rule.startswith("train_") and job.wildcards["dataset"] == "msvd"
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
    counts = Counter(job.wildcards["dataset"] for job in jobs if job.rule in stages)
    assert set(counts) == set(ANNOTATIONS)
    assert max(counts.values()) < 1000


def test_every_job_fits_the_function_that_it_calls(jobs):
    for job in {job.call: job for job in jobs}.values():
        _, arguments = bind(job.call, json.loads(to_json(job.arguments)), job.key, 1)
        assert all(to_json(arguments[name]) == to_json(v) for name, v in job.arguments.items())


def test_only_the_papers_own_set_up_is_compared_with_it(project, jobs):
    assert all(entry.as_published for table in tables(jobs) for entry in table.entries)
    changed = {"dataset": "msvd", "datasets": {"msvd": {"streams": {"content": "resnet50"}}}}
    swapped = tables(Project(project.folder, changed).plan().jobs)
    comparable = {e.experiment: e.as_published for table in swapped for e in table.entries}
    assert comparable == {name: name.startswith("asgn") for name in comparable}
    project.configure({})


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
    assert not any(e.as_published for table in tables(project.plan().jobs) for e in table.entries)
