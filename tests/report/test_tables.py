import csv
import re
import shutil
import subprocess
from html import unescape

import numpy as np
import pytest
from markdown_it import MarkdownIt
from PIL import Image

from posvc.files import write_versioned
from posvc.metrics.scores import read_scores
from tests.report.results import AWKWARD, Results, sentences

ABLATION = {
    "kind": "scores",
    "metrics": ["Bleu_4", "CIDEr"],
    "rows": {
        "base": {
            "label": "Base",
            "published": {"msvd": [27.1, 43.9], "msrvtt": [1, 2]},
            "misprint": {"msvd": "Bleu_4"},
        },
        "full": {"label": "Full", "against": "base", "published": {"msvd": [39.5, None]}},
    },
    "competitors": {"msvd": {"Rival": [50.0, 60.0]}},
}
LABELS = [*AWKWARD, "[a] | *b* `c` ~d~ $e$", r"\input{x} #1 ^2", "@SUM(A1)", "-5", "café"]


def lines_from(table, source):
    return [line for line in table.lines if line.source == source]


def cider(run):
    return 100 * read_scores(run.scores).corpus["CIDEr"]


def test_seeds_give_a_mean_a_deviation_and_a_tested_step(results):
    base = [results.run("base", seed=seed, errors=0.6) for seed in range(3)]
    full = [results.run("full", errors=0.1)]
    table = results.table(ABLATION, base, full)
    first, second = lines_from(table, "measured")
    values, cell = list(map(cider, base)), first.cells[1]
    assert (first.clips, first.seeds, first.backbones) == (30, 3, "resnet18")
    assert (cell.value, cell.deviation) == pytest.approx((np.mean(values), np.std(values, ddof=1)))
    assert cell.low < cell.value < cell.high
    assert second.cells[1].deviation is None
    (step,) = lines_from(table, "paired test")
    assert step.label == "Full minus Base"
    assert step.cells[1].value == pytest.approx(cider(full[0]) - np.mean(values))
    assert step.cells[1].p < 0.001
    shown = f"{cell.value:.1f} ± {cell.deviation:.1f} [{cell.low:.1f}, {cell.high:.1f}]"
    assert shown in results.text("md")
    row = next(csv.DictReader(results.text("csv").splitlines()))
    fields = [float(row[f"CIDEr{suffix}"]) for suffix in ("", "_sd", "_low", "_high")]
    assert fields == pytest.approx([cell.value, cell.deviation, cell.low, cell.high], abs=1e-4)


def test_a_table_says_how_many_seeds_it_rests_on(results):
    base, full = [results.run("base", seed=seed) for seed in range(3)], [results.run("full")]
    for rows, said in ([base], "on 3 seeds"), ([full], "on 1 seed,"), ([base, full], "1 to 3"):
        results.table(ABLATION, *rows)
        assert said in results.text("md")
        assert "does not cover the spread between seeds" in results.text("tex")


@pytest.mark.parametrize("clips", [2, 19, 20])
def test_too_few_clips_get_no_interval_and_no_p_value(tmp_path, clips):
    results = Results(tmp_path, sentences(clips))
    base, full = results.run("base", errors=0.9), results.run("full", errors=0)
    table = results.table(ABLATION, [base], [full])
    assert table.lines[-1].cells[1].value == pytest.approx(cider(full) - cider(base))
    assert {bool(cell.details) for line in table.lines for cell in line.cells} == {clips == 20}
    assert ("fewer than 20 clips" in results.text("md")) == (clips < 20)


def test_published_figures_appear_on_their_own_dataset_alone(results):
    run = results.run("base", weights="random")
    assert [line.source for line in results.table(ABLATION, [run]).lines] == ["measured"]
    assert all("(random weights)" in results.text(suffix) for suffix in ("md", "tex", "csv"))
    table = results.table(ABLATION, [run], published_on="msvd")
    assert [line.label for line in lines_from(table, "published")] == ["Base", "Rival"]
    assert "| Base | published |  |  |  |  | 27.1† | 43.9 |" in results.text("md")
    assert all("misprint" in results.text(suffix) for suffix in ("md", "tex", "csv"))


def test_figures_may_be_keyed_by_a_datasets_own_name(results):
    table = results.table(
        ABLATION | {"competitors": {"mine": {"Old": [1, 2]}}}, [results.run("base")]
    )
    assert [line.label for line in lines_from(table, "published")] == ["Old"]


@pytest.fixture
def awkward(results):
    rows = {f"run{number}": {"label": label} for number, label in enumerate(LABELS)}
    rows["run1"]["against"] = "run0"
    settings = {"title": " ".join(AWKWARD), "kind": "scores", "metrics": ["CIDEr"], "rows": rows}
    settings["competitors"] = {"msvd": {"M&M-TGM": [80.5]}}
    runs = ([results.run(name), results.run(name, seed=1)] for name in rows)
    results.table(settings, *runs, published_on="msvd")
    return results


def test_text_stays_text_in_markdown(awkward):
    page = MarkdownIt().enable(["table", "strikethrough"]).render(awkward.text("md"))
    first_cells = re.findall(r"<tr>\n<td[^>]*>(.*)</td>", page)[1 : len(LABELS) + 1]
    assert not any("<" in cell for cell in first_cells)
    assert list(map(unescape, first_cells)) == LABELS
    assert "<script" not in page


def test_text_stays_text_in_csv(awkward):
    labels = [row["label"] for row in csv.DictReader(awkward.text("csv").splitlines())]
    guarded = {"=1+1": "'=1+1", "@SUM(A1)": "'@SUM(A1)", "-5": "'-5"}
    assert labels[: len(LABELS)] == [guarded.get(label, label) for label in LABELS]


def test_text_stays_text_in_latex(awkward):
    latex = awkward.text("tex")
    assert r"50\% \& up\_ & measured" in latex
    assert r"\textless{}script\textgreater{}" in latex
    assert r"\textbackslash{}input\{x\} \#1 \textasciicircum{}2" in latex
    rows = [line for line in latex.splitlines() if " & " in line]
    assert {row.count(" & ") for row in rows} == {5}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex on PATH")
def test_latex_compiles(awkward):
    document = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    document += r"\begin{document}\input{tables/t}\end{document}"
    (awkward.folder / "paper.tex").write_text(document)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=awkward.folder, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout


def test_tag_accuracy_is_a_table_and_a_picture(results):
    runs = []
    for seed, accuracy in enumerate([0.6, 0.8]):
        path = results.folder / f"tags-{seed}.json"
        figures = {"clips": 30, "accuracy": accuracy, "Bleu_2": 0.5, "Bleu_3": 0.4, "Bleu_4": 0.3}
        write_versioned(path, "tag-accuracy", 1, figures)
        runs.append(results.run("asgn", seed=seed, tags=path))
    table = results.table({"kind": "tags", "rows": {"asgn": {"label": r"$\nonsense$"}}}, runs)
    headlines = [cell.headline for cell in table.lines[0].cells]
    assert headlines == ["70.0 ± 14.1", "50.0 ± 0.0", "40.0 ± 0.0", "30.0 ± 0.0"]
    pixels = np.array(Image.open(results.folder / "tables" / table.figure).convert("RGB"), int)
    heights = (pixels[..., 2] - pixels[..., 0] > 100).sum(axis=0)  # of the blue bars
    bars = np.argsort(np.bincount(heights)[1:])[-4:] + 1
    assert np.sort(bars) / bars.max() == pytest.approx(np.array([30, 40, 50, 70]) / 70, abs=0.02)


def test_tags_from_the_models_own_words_get_a_line_of_their_own(results):
    path, scores = results.folder / "tags.json", {"Bleu_2": 0.5, "Bleu_3": 0.4, "Bleu_4": 0.3}
    figures = {"clips": 30, "accuracy": 0.6, **scores, "own_words": {"accuracy": 0.25, **scores}}
    write_versioned(path, "tag-accuracy", 1, figures)
    runs = [results.run("asgn", tags=path)]
    table = results.table({"kind": "tags", "rows": {"asgn": {"label": "A"}}}, runs)
    accuracies = [(line.label, line.cells[0].value) for line in table.lines]
    assert accuracies == [("A", 60), ("A, on its own words", 25)]
