"""The worked example of docs/extending.md, from its two files to scores.csv, table and report."""

import csv
import json
import re
from dataclasses import asdict, replace

import numpy as np
import pytest

from posvc.errors import PosvcError
from posvc.metrics.java import java_problem
from posvc.metrics.scoring import score_file
from posvc.report.scoreboard import write_scoreboard
from posvc.report.summary import summarise
from posvc.settings.load import workflow_folder
from posvc.settings.reading import read_yaml
from tests.report.pages import Page, report_of
from tests.report.results import Results, sentences


@pytest.fixture
def results(tmp_path, monkeypatch):
    page = (workflow_folder() / "docs/extending.md").read_text(encoding="utf-8")
    section = page.split("## Your own metric")[1]
    for language, name in ("python", "precision.py"), ("yaml", "precision.yaml"):
        (tmp_path / name).write_text(re.search(rf"```{language}\n(.*?)```", section, re.S)[1])
    monkeypatch.chdir(tmp_path)
    return Results(tmp_path, sentences(40), read_yaml(tmp_path / "precision.yaml"))


@pytest.mark.skipif(bool(java_problem()), reason="scoring needs Java")
def test_the_example_metric_reaches_every_result(results):
    # Of each caption's four words, 1 and 3 are the reference's by turns.
    captions = {
        clip: " ".join([*text.upper().split()[: 1 + 2 * (n % 2)], "x", "x", "x"][:4])
        for n, (clip, text) in enumerate(results.truth.items())
    }
    run = results.run("gfn", captions)
    score_file(run.captions, results.corpus, run.scores, results.study.settings.metrics)
    assert json.loads(run.scores.read_text())["per_clip"]["Precision"] == [0.25, 0.75] * 20

    other = replace(results.run("asgn"), scores=results.folder / "other.json")
    stored = json.loads(run.scores.read_text())
    stored["per_clip"]["Precision"] = [0.125, 0.625] * 20
    other.scores.write_text(json.dumps(stored))
    scoreboard = results.folder / "scores.csv"
    write_scoreboard([run, other], scoreboard)
    header, *rows = csv.reader(scoreboard.read_text().splitlines())
    assert header[9:11] == ["CIDEr", "Precision"]
    assert [row[10] for row in rows] == ["50.0", "37.5"]
    assert "CIDEr Precision" in " ".join(
        summarise("mine", scoreboard, [run], results.corpus, results.folder).split()
    )

    settings = asdict(results.study.tables["main"])
    settings["rows"]["gfn"]["against"] = "asgn"
    table = results.table(settings, [run], [other], published_on="msvd")
    measured, published, *_, step = (line.cells[-1] for line in table.lines)
    margin = 1.96 * 25 / np.sqrt(40)
    assert (measured.low, measured.high) == pytest.approx((50 - margin, 50 + margin), abs=1)
    assert published.value is None
    assert (step.value, step.low, step.high) == pytest.approx((12.5, 12.5, 12.5))
    assert step.p < 0.001

    shown = Page(report_of(results, [run, other]).read_text(encoding="utf-8")).text
    assert shown.count("Experiment BLEU-4 METEOR ROUGE-L CIDEr Precision") == 2, "a table, and all"


def test_scores_that_lack_the_metric_are_named(results):
    with pytest.raises(PosvcError, match=r"needs Precision, which .*scores\.json lacks"):
        results.table(asdict(results.study.tables["main"]), [results.run("gfn")])
