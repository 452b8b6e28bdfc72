"""Whether a table was reproduced: the rule, and its way into every form."""

import csv

import pytest

from posvc.report.summary import verdicts
from posvc.report.tables.layout import Cell, Line
from posvc.report.tables.verdict import judge
from posvc.settings.load import workflow_folder
from posvc.settings.reading import read_yaml
from tests.report.results import Results, sentences

NARROW, WIDE = Cell(50, None, 49, 51), Cell(50, None, 40, 60)


def verdict(ours, theirs, seeds=1):
    line = Line("Row", "measured", "msvd", tuple(ours), seeds=seeds)
    theirs = [each if isinstance(each, Cell) else Cell(each) for each in theirs]
    return judge(line, theirs, "AB"[: len(ours)], [])


@pytest.mark.parametrize(
    ("ours", "theirs", "outcome"),
    [
        ([WIDE], [58], "reproduced"),
        ([NARROW], [52], "below"),
        ([NARROW], [48], "above"),
        ([NARROW, WIDE], [48, 58], "above"),
        ([NARROW, NARROW], [20, 52], "below"),
        ([NARROW, NARROW], [None, 50.5], "reproduced"),
        ([NARROW, NARROW], [Cell(20, misprint=True), 50.5], "reproduced"),
        ([NARROW], [None], "not comparable"),
        ([Cell(50)], [50], "not comparable"),
    ],
)
def test_the_interval_decides_and_the_bare_difference_does_not(ours, theirs, outcome):
    assert verdict(ours, theirs).outcome == outcome


def test_seeds_that_disagree_widen_the_interval():
    # The margin is the root of 1² + (1.96 x 2)² x (1 + 1/3), which is 4.635.
    spread = Cell(50, 2, 49, 51)
    assert verdict([spread], [54.6], 3).outcome == "reproduced"
    found = verdict([spread], [54.7], 3)
    assert found.outcome == "below"
    assert found.reason == "the paper's A 54.7 is outside [45.4, 54.6]; over 3 seeds"


def test_a_verdict_its_reason_and_the_notes_reach_every_form(tmp_path):
    results = Results(tmp_path, sentences(670), {"dataset": "msvd", "tables": "gfn-2"})
    rows = {"gfn": {"label": "G", "published": {"msvd": [999.0]}}, "gfn-rl": {"label": "RL"}}
    settings = {"kind": "scores", "metrics": ["CIDEr"], "rows": rows}
    runs, note = [[results.run(name)] for name in rows], "3 clips overlap with training."
    table = results.table(settings, *runs, published_on="msvd", notes=[note])
    assert [line.verdict and line.verdict.outcome for line in table.lines] == ["below", *[None] * 3]
    assert note in table.notes
    ending = verdicts("msvd", [results.folder / "tables/t.json"])
    for text in [ending, *map(results.text, ["md", "tex", "csv"])]:
        assert "below" in text and "CIDEr 999.0 is outside" in text and note in text
    first = next(csv.DictReader(results.text("csv").splitlines()))
    assert (first["verdict"], first["reason"]) == ("below", table.lines[0].verdict.reason)


def test_a_part_of_msvd_with_another_backbone_and_tagger_is_not_comparable(tmp_path):
    config = read_yaml(workflow_folder() / "benchmarks/msvd-543.yaml")
    results = Results(tmp_path, sentences(195), config)
    results.seen = {"train": 288, "val": 60}
    settings = config["table_definitions"]["recipe"]
    runs = [[results.run(name)] for name in settings["rows"]]
    table = results.table(settings, *runs, published_on="msvd-543")
    found = {line.experiment: line.verdict for line in table.lines if line.verdict}
    assert [each.outcome for each in found.values()] == ["not comparable"] * 4
    assert all("195 test clips instead of 670" in each.reason for each in found.values())
    assert all("288 training and 60 validation" in each.reason for each in found.values())
    for name, backbone in ("gfn", "i3d_flow"), ("gfn-rl", "i3d_flow"), ("asgn", "resnet152"):
        assert f"instead of {backbone}" in found[name].reason
        assert "the tagger spacy instead of stanza" in found[name].reason
    assert "whose settings neither paper gives" in found["sa-lstm"].reason
    assert "difference" not in {line.source for line in table.lines}
