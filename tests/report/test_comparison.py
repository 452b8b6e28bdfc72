"""The table that any selection gets, and the row that a table marks as the best."""

import csv
from dataclasses import replace

import pytest

from posvc.metrics.scores import read_scores, write_scores
from posvc.report.published import published_key
from posvc.report.ranking import rank
from posvc.report.scoreboard import write_scoreboard
from posvc.report.summary import summarise
from tests.report.results import Results, garble, sentences, study_of

ROWS = {name: {"label": name.upper()} for name in "abc"}
TABLE = {"kind": "scores", "metrics": ["Bleu_4", "CIDEr"], "rows": ROWS, "against_best": True}


def cider(*runs):
    return sum(100 * read_scores(run.scores).corpus["CIDEr"] for run in runs) / len(runs)


def marked(table):
    return [line.experiment for line in table.lines if line.best]


def pairs(table):
    return [line.label for line in table.lines if line.source == "paired test"]


@pytest.fixture
def rows(results):
    """On test, a is far ahead."""
    return [[results.run(name, errors=0 if name == "a" else 0.6)] for name in ROWS]


def test_a_selection_gets_a_table_of_all_that_it_selects(tmp_path):
    (tmp_path / "m.py").touch()
    own = {"dataset_defaults": {"custom_metrics": {"Mine": f"{tmp_path}/m.py:f"}}}
    tables = study_of(own | {"experiments": "sa-lstm*,gfn", "tables": "main"}).tables
    assert list(tables) == ["main", "comparison"]
    assert list(tables["comparison"].rows) == ["sa-lstm", "sa-lstm-rl", "gfn", "asgn"]
    assert tables["comparison"].metrics[:5] == ("Bleu_4", "METEOR", "ROUGE_L", "CIDEr", "Mine")
    assert "comparison" in study_of({"datasets": {"demo": {"experiments": ["gfn-rl"]}}}).tables
    assert list(study_of({}).tables) == ["main"]


def test_a_users_table_keeps_its_name():
    mine = {"title": "Mine", "kind": "scores", "metrics": ["CIDEr"], "rows": {"gfn": ROWS["a"]}}
    config = {"table_definitions": {"comparison": mine}, "tables": "comparison"}
    tables = study_of(config | {"experiments": "asgn"}).tables
    assert tables["comparison"].title == "Mine"
    assert list(tables["comparison+"].rows) == ["asgn", "gfn"]


def test_validation_chooses_the_best_over_seeds_whatever_test_says(results, rows):
    errors = {"a": [0.9, 0.9], "b": [0.2, 0.2], "c": [0.5, 0.6]}
    val = {
        name: [results.predictions(name, None, e, "val", seed) for seed, e in enumerate(seeds)]
        for name, seeds in errors.items()
    }
    table = results.table(TABLE, *rows, validation=[run for runs in val.values() for run in runs])
    assert marked(table) == ["b"]
    assert pairs(table) == ["A minus B", "C minus B"]
    assert table.lines[3].cells[1].value == pytest.approx(cider(*rows[0]) - cider(*rows[1]))
    assert table.lines[3].cells[1].p < 0.001
    assert f"| B ★ | measured | resnet18 | 30 | 1 | {cider(*val['b']):.1f} |" in results.text("md")
    assert r"B $\star$ &" in results.text("tex")
    assert "★" not in results.text("tex")
    lines = list(csv.DictReader(results.text("csv").splitlines()))
    assert [line["label"] for line in lines if line["best by validation"]] == ["B"]
    assert float(lines[2]["validation CIDEr"]) == pytest.approx(cider(*val["c"]), abs=1e-4)


def test_test_scores_never_choose(results, rows):
    lone = results.predictions("c", split="val")
    table = results.table(TABLE, *rows[::-1], validation=[lone, *rows[0]])
    assert marked(table) == []
    assert pairs(table) == ["B minus C", "A minus C"], "the first row stands in"
    assert "None is marked" in results.text("md")


def test_a_row_with_no_validation_score_is_named_and_a_tie_marks_none(results, rows):
    val = [results.predictions(name, results.truth, split="val") for name in "bc"]
    assert marked(results.table(TABLE, *rows, validation=val)) == []
    assert "cannot tell b from c." in results.text("md")
    assert "could not be chosen: A." in results.text("md")


def test_rows_are_ranked_on_the_clips_that_all_of_them_scored(results, rows):
    easy = dict(list(results.truth.items())[:20])
    nearly = {clip: text.rpartition(" ")[0] for clip, text in easy.items()}
    val = [
        results.predictions("a", nearly, split="val"),
        results.predictions("b", dict.fromkeys(results.truth, "no idea") | easy, split="val"),
    ]
    assert cider(val[0]) > cider(val[1])
    assert marked(results.table(TABLE, *rows, validation=val)) == ["b"]
    assert "on 20 validation clips" in results.text("md")


def test_a_table_of_validation_scores_admits_its_bias(results, rows):
    val = [replace(run, split="val") for (run,) in rows]
    table = results.table(TABLE, *([run] for run in val), validation=val)
    assert marked(table) == ["a"]
    assert "overstates" in results.text("md")
    assert "Val. CIDEr" not in results.text("md")


def test_rows_that_share_no_clip_get_no_gap(results):
    clips = list(results.truth.items())
    a, b = results.predictions("a", dict(clips[:15])), results.predictions("b", dict(clips[15:]))
    gap = results.table(TABLE, [a], [b]).lines[-1]
    assert (gap.clips, [cell.value for cell in gap.cells]) == (0, [None, None])


@pytest.mark.parametrize(
    ("name", "layout", "clips", "key"),
    [
        ("full", "msrvtt", 2990, "msrvtt"),
        ("msvd", "msvd", 31, "msvd"),
        ("msrvtt-900", "msrvtt", 150, "msrvtt-900"),
        ("mine", "table", 670, "mine"),
    ],
)
def test_a_benchmarks_layout_alone_brings_no_published_figures(name, layout, clips, key):
    assert published_key(name, layout, clips) == key


@pytest.mark.parametrize(
    ("clips", "errors", "reason"),
    [
        (5, {"a": [0.9], "b": [0]}, "that takes 20 validation clips, and there are 5"),
        (30, {"a": [0.6, 0.6], "b": [0, 0.8]}, "cannot tell b from a"),
        (30, {"a": [0.6, 0.6], "b": [0.2, 0.2]}, "★ b is clearly ahead"),
    ],
    ids=["few clips", "one lucky seed", "a clear lead"],
)
def test_the_star_is_given_only_where_validation_can_tell(tmp_path, clips, errors, reason):
    results = Results(tmp_path, sentences(clips))
    val = [
        results.predictions(name, None, rate, "val", seed)
        for name, rates in errors.items()
        for seed, rate in enumerate(rates)
    ]
    assert rank(val).best == ["b"] * ("★" in reason)
    write_scoreboard(val, tmp_path / "scores.csv")
    assert reason in summarise("mine", tmp_path / "scores.csv", val, results.corpus, tmp_path, val)


def test_a_lead_that_rests_on_two_clips_earns_no_star(results):
    said = garble(results.truth, 0.5, 0)
    captions = {"a": said, "b": said | dict(list(results.truth.items())[:2]), "c": None}
    val = [results.predictions(name, text, 1, "val") for name, text in captions.items()]
    assert (rank(val).leaders, rank(val).best) == (("b", "a"), [])


def test_a_dataset_with_no_training_captions_has_no_novel_ones(results):
    runs = [results.predictions(name) for name in "ab"]
    for run in runs:
        scores = read_scores(run.scores)
        del scores.further["Novel_captions"]
        write_scores(run.scores, replace(scores, unscored=4))
    columns = {"metrics": ["Novel_captions", "Mean_length"]}
    first, _, gap = results.table(TABLE | columns, *([run] for run in runs)).lines
    assert (first.cells[0].value, gap.cells[0].value) == (None, None)
    assert 6 < first.cells[1].low < first.cells[1].value < 8
    assert gap.cells[1].p is not None
    assert "| 30 of 34 |" in results.text("md")
