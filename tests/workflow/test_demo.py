"""Every table of both papers on a tiny demo, and then what a user does with the results."""

import json
import shutil

import numpy as np
import pytest

from tests.workflow.project import POSVC, TINY_DEMO, Project, job_counts

pytestmark = pytest.mark.slow

TABLES = [
    *("gfn-1", "gfn-2", "gfn-3", "gfn-4", "gfn-activitynet"),
    *("asgn-1", "asgn-2", "asgn-3", "asgn-4", "asgn-5", "asgn-figure-3"),
]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("demo"), TINY_DEMO | {"tables": "gfn-*,asgn-*"})
    project.printed = project.run()
    return project


def model(project, experiment):
    return project.results("demo") / "models" / experiment / "seed-0"


def video(project, clip):
    return project.results("demo") / "videos" / f"{clip}.mp4"


def test_every_table_is_made_in_every_form(project):
    made = {path.name for path in (project.results("demo") / "tables").iterdir()}
    assert made >= {f"{table}.{form}" for table in TABLES for form in ("md", "tex", "csv")}
    assert len(project.scores("demo")) == 22
    report = (project.results("demo") / "report.html").read_text()
    assert "ASGN+LNA" in report
    assert "synthetic" in report.lower()


def test_the_run_ends_with_scores_captions_and_places(project):
    ending = project.printed[project.printed.index("Scores on demo") :]
    assert next(iter(project.captions("demo", "gfn").values()))["caption"] in ending
    assert "results/demo/report.html" in ending


def test_snakemakes_own_report_holds_the_tables(project):
    project.run("--report", "snakemake.html")
    assert "gfn-3.csv" in (project.folder / "snakemake.html").read_text()


@pytest.mark.parametrize("experiment", ["gfn", "asgn", "asgn-ensemble"])
def test_a_copied_model_folder_captions_as_the_workflow_did(project, experiment, tmp_path):
    from posvc import Captioner

    captioner = Captioner.load(shutil.copytree(model(project, experiment), tmp_path / "copy"))
    for clip, expected in project.captions("demo", experiment).items():
        found = captioner.caption(video(project, clip))
        assert (found.caption, found.pos) == (expected["caption"], expected["pos"])


def test_one_videos_features_are_the_workflows(project):
    from posvc.extraction.single import Extractor
    from posvc.settings.parse import parse
    from posvc.settings.video import FeatureRecipe
    from posvc.store.features import FeatureSet

    indexes = sorted(project.results("demo").glob("features/*/index.json"))
    assert len(indexes) == 2
    for stored in map(FeatureSet, indexes):
        clip = stored.clips[0]
        extractor = Extractor(parse(FeatureRecipe, stored.recipe), stored.producer)
        sequence, grid = extractor.features(video(project, clip))
        for a, b in (sequence, stored.sequence(clip)), (grid, stored.map(clip)):
            assert np.vdot(a, b) >= 0.999 * np.linalg.norm(a) * np.linalg.norm(b) > 0


def test_the_command_captions_a_folder_and_goes_on_past_a_bad_video(project, tmp_path):
    shutil.copy(next(project.results("demo").glob("videos/*.mp4")), tmp_path / "good one.MP4")
    (tmp_path / "empty.mp4").touch()
    page = tmp_path / "out.html"
    options = ["--pos", "art noun verb", "--strict", "--json", "--explain", page]
    status, printed = project.call(
        [*POSVC, "caption", tmp_path, "--model", model(project, "gfn"), *options]
    )
    assert status == 1
    assert "empty.mp4" in printed
    (line,) = (json.loads(line) for line in printed.splitlines() if line.startswith("{"))
    assert line["video"].endswith("good one.MP4")
    assert line["pos"] == "ART NOUN VERB"
    assert len(line["caption"].split()) == 3
    assert "good one.MP4" in page.read_text()


def test_a_swapped_backbone_and_back_recomputes_no_features(project):
    select = ["--config", "experiments=gfn"]
    project.configure({"tables": None})
    project.configure({"datasets": {"demo": {"streams": {"content": "flow_histograms"}}}})
    assert job_counts(project.run("models", *select))["train_xe"] == 1
    project.configure({"datasets": {"demo": {"streams": {"content": "resnet18"}}}})
    assert project.pending("models", *select) == {"publish": 1, "models": 1}
