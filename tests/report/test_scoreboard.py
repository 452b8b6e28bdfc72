import csv
import subprocess
import sys
from dataclasses import replace

import pytest
from pycocoevalcap.cider.cider import Cider

from posvc.metrics.scores import read_scores, write_scores
from posvc.report.scoreboard import write_predictions, write_scoreboard
from posvc.report.summary import summarise
from tests.report.results import AWKWARD, Results, garble


def test_scores_are_listed_times_100(results):
    captions = garble(results.truth, 0.2, 1)
    runs = [results.run("gfn", captions), results.run("asgn", seed=2)]
    write_scoreboard(runs, results.folder / "scores.csv")
    header, *rows = csv.reader((results.folder / "scores.csv").read_text().splitlines())
    assert ",".join(header) == (
        "experiment,seed,split,Bleu_1,Bleu_2,Bleu_3,Bleu_4,METEOR,ROUGE_L,CIDEr,"
        "Distinct_captions,Novel_captions,Words_used,Mean_length,Unsupported_nouns,clips,out_of"
    )
    assert [row[:3] for row in rows] == [["gfn", "0", "test"], ["asgn", "2", "test"]]
    listed = [{clip: [text] for clip, text in by.items()} for by in (results.truth, captions)]
    assert float(rows[0][9]) == pytest.approx(100 * Cider().compute_score(*listed)[0], abs=0.005)


def test_every_caption_has_a_row_with_its_scores_and_stays_text(tmp_path):
    truth = {"-a_1_2": "a dog runs", "b": "a cat sleeps", "c": "rain falls"}
    results, said = Results(tmp_path, truth), dict(zip(truth, AWKWARD[::-1], strict=True))
    runs = [results.predictions("odd", said), results.predictions("right", truth, 0, "val", 1)]
    write_predictions(runs, tmp_path / "predictions.csv")
    rows = list(csv.DictReader((tmp_path / "predictions.csv").read_text().splitlines()))
    assert [list(row.values())[:5] for row in rows[::4]] == [
        ["'-a_1_2", "test", "odd", "0", "'=1+1"],
        ["b", "val", "right", "1", "a cat sleeps"],
    ]
    listed = {clip: [text] for clip, text in truth.items()}
    cider = 100 * Cider().compute_score(listed, listed)[1]
    assert [float(row["CIDEr"]) for row in rows[3:]] == pytest.approx(cider, abs=0.005)
    assert [row["Mean_length"] for row in rows[3:]] == ["3.0", "3.0", "2.0"]


def test_the_summary_shows_scores_captions_and_places(results):
    right = dict(list(results.truth.items())[:2])
    runs = [results.run("gfn", right), results.run("asgn", dict.fromkeys(right, "no idea"))]
    write_scores(runs[0].scores, replace(read_scores(runs[0].scores), unscored=2988))
    scoreboard = results.folder / "scores.csv"
    write_scoreboard(runs, scoreboard)
    text = summarise("mine", scoreboard, runs, results.corpus, results.folder)
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert lines[2].startswith("gfn 0 test 2 of 2,990 100.0")
    for caption in right.values():
        place = lines.index(f"reference {caption}")
        assert lines[place + 1 : place + 3] == [f"gfn {caption}", "asgn no idea"]
    assert str(scoreboard) in text
    assert "report.html" not in text, "it was not made"
    assert "random" not in text


def test_the_summary_warns_of_random_weights(results):
    runs = [results.run("gfn", weights="random")]
    write_scoreboard(runs, results.folder / "scores.csv")
    text = summarise("mine", results.folder / "scores.csv", runs, results.corpus, results.folder)
    assert "random weights: resnet18" in text


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("inputs", "numpy torch matplotlib"),
        ("summary", "numpy jinja2"),
        ("page scoreboard tables.make", "torch av cv2 numba h5py matplotlib"),
    ],
)
def test_jobs_start_light(modules, unwanted):
    imports = "; ".join(f"import posvc.report.{module}" for module in modules.split())
    command = [sys.executable, "-c", f"{imports}; import sys; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not set(loaded) & set(unwanted.split())
