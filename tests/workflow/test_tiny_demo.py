"""The whole workflow on a dozen clips, with the model and the metric of docs/extending.md."""

import json
import os
import subprocess
import time

import pytest

from posvc.report.previews import copy_name
from tests.models.example import example_config
from tests.report.pages import Page
from tests.workflow.project import FLOW_ONLY, POSVC, TINY_DEMO, Project

METRIC = """
def words(predictions, references):
    return [len(caption.split()) / 100 for caption in predictions]
"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Run as `make demo` does, while another terminal asks for the status."""
    folder = tmp_path_factory.mktemp("demo")
    project = Project(folder, TINY_DEMO)
    example = example_config(folder)
    (project.family,) = example["families"]
    project.configure({key: example[key] for key in ("families", "experiment_definitions")})
    (folder / "metric.py").write_text(METRIC)
    own = {
        "constant_sentence": True,
        "custom_metrics": {"words": "metric.py:words"},
        "training": {project.family: {"xe": {"max_epochs": 1}}},
    }
    row = {"label": "Mine", "against": "gfn"}
    table = {"title": "Mine", "kind": "scores", "metrics": ["CIDEr", "words"]}
    table["rows"] = {"gfn": {"label": "GFN"}, project.family: row}
    project.configure({"tables": "mine", "table_definitions": {"mine": table}})
    project.configure({"datasets": {"demo": FLOW_ONLY | own}})
    with (folder / "printed").open("w") as printed:
        run = subprocess.Popen(
            project.command("--quiet", "progress"),
            cwd=folder,
            env=os.environ | project.environment,
            stdout=printed,
            stderr=printed,
        )
        while run.poll() is None and not (project.results("demo") / "runs").exists():
            time.sleep(0.1)
        time.sleep(3)
        project.status_meanwhile = project.call([*POSVC, "status"])[1]
        run.wait()
    project.printed = (folder / "printed").read_text()
    assert run.returncode == 0, project.printed
    return project


def test_every_model_is_trained_scored_and_reported(demo):
    scores = demo.scores("demo")
    assert [row["experiment"] for row in scores] == ["gfn", demo.family]
    for row in scores:
        said = [c["caption"].split() for c in demo.captions("demo", row["experiment"]).values()]
        assert float(row["words"]) == pytest.approx(sum(map(len, said)) / len(said), abs=0.01)
    assert "Mine" in (demo.results("demo") / "tables/mine.md").read_text()
    report = (demo.results("demo") / "report.html").read_text()
    assert "compute_flow" in report
    shown = Page(report).data
    assert {each["name"] for each in shown["experiments"]} > {"gfn", "constant sentence"}
    assert shown["clips"][0]["sources"][0]["address"].startswith("data:video/webm")


def test_the_run_shows_its_stages_then_the_scores_and_no_job_records(demo):
    view, ending = demo.printed.split("Scores on demo")
    assert len(view.splitlines()) < 25
    assert "jobid" not in view
    (features,) = (line for line in view.splitlines() if line.startswith("features"))
    assert "12 clips" in features
    assert "/s" in features
    assert "results/demo/report.html" in ending


def test_another_terminal_sees_the_same(demo):
    assert "is running" in demo.status_meanwhile
    assert "12 clips" in demo.status_meanwhile
    assert "waiting" in demo.status_meanwhile
    _, afterwards = demo.call([*POSVC, "status"])
    assert "finished" in afterwards
    assert "waiting" not in afterwards


def test_a_second_run_does_nothing(demo):
    assert "Nothing to be done" in demo.run()


def test_a_users_own_model_captions_a_video(demo):
    clip, expected = next(iter(demo.captions("demo", demo.family).items()))
    options = ["--model", f"results/demo/models/{demo.family}/seed-0", "--trust-code", "--json"]
    status, printed = demo.call([*POSVC, "caption", f"results/demo/videos/{clip}.mp4", *options])
    assert status == 0, printed
    assert json.loads(printed.splitlines()[-1])["caption"] == expected["caption"]


def test_copies_of_the_clips_land_where_the_report_looks_for_them(demo):
    demo.run("playable")
    clips = Page((demo.results("demo") / "report.html").read_text()).data["clips"]
    made = {file.name for file in (demo.results("demo") / "playable").glob("*.webm")}
    assert made == {copy_name(clip["id"]) for clip in clips}
