"""The text with which a run ends: scores, a few captions, where to find the rest, and verdicts."""

import csv
import textwrap
from collections.abc import Sequence
from pathlib import Path

from posvc.datasets.corpus import read_corpus
from posvc.report.inputs import Run, gallery_clips
from posvc.report.stored import read_captions, read_streams
from posvc.report.tables.layout import read_table_json
from posvc.settings.tables import LENGTH, NOVEL, UNSUPPORTED, WORDS_USED

SHOWN_CLIPS = 3
SHOWN_EXPERIMENTS = 4
HIDDEN_METRICS = ("Bleu_1", "Bleu_2", "Bleu_3", NOVEL, WORDS_USED, LENGTH, UNSUPPORTED)
LINE_WIDTH = 100
PLACES = {
    "report.html": "every clip and comparison; open it in a browser",
    "scores.csv": "every score",
    "predictions.csv": "every caption, with its scores",
    "tables": "Markdown, LaTeX and CSV",
    "models": "for `posvc caption VIDEO --model DIR`",
    "captions": "COCO results and per-clip scores",
}


def summarise(
    dataset: str,
    scoreboard: Path,
    runs: Sequence[Run],
    corpus: Path,
    results: Path,
    validation: Sequence[Run] = (),
) -> str:
    remarks = [*_best(validation), *_random_weights(runs)]
    parts = [
        [f"Scores on {dataset} (x 100)", *_scores(scoreboard), *remarks],
        *_examples(runs, corpus),
        ["Results", *_places(results)],
    ]
    return "\n\n".join("\n".join(lines) for lines in parts)


def verdicts(dataset: str, tables: Sequence[Path]) -> str:
    """Of the tables whose JSON is given, with the notes on what their scores are worth."""
    parts = []
    for table in map(read_table_json, tables):
        said = [
            f"{n.label}, {n.verdict.outcome}: {n.verdict.reason}." for n in table.lines if n.verdict
        ]
        if lines := list(map(_wrapped, [*said, *table.remarks])):
            parts.append("\n".join([f"Table {table.name} on {dataset}", *lines]))
    return "\n\n".join(parts)


def _scores(scoreboard: Path) -> list[str]:
    with scoreboard.open(encoding="utf-8-sig", newline="") as file:
        (*header, _, _), *lines = csv.reader(file)
    metrics = {at: name for at, name in enumerate(header) if at > 2 and name not in HIDDEN_METRICS}
    rows = [[*header[:3], "clips", *metrics.values()]]
    for *line, clips, out_of in lines:
        figures = [
            (f"{float(line[at]):.2f}" if line[at] else "n/a").rjust(max(6, len(name)))
            for at, name in metrics.items()
        ]
        rows.append([*line[:3], f"{int(clips):,} of {int(out_of):,}", *figures])
    return _aligned(rows)


def _best(validation: Sequence[Run]) -> list[str]:
    from posvc.report.ranking import rank  # NumPy would slow every parse of the Snakefile

    ranking = rank(validation)
    return [_wrapped(ranking.reason)] if len(ranking.cider) > 1 else []


def _wrapped(text: str) -> str:
    return "  " + "\n    ".join(textwrap.wrap(text, LINE_WIDTH - 4, break_on_hyphens=False))


def _random_weights(runs: Sequence[Run]) -> list[str]:
    names = sorted({found.name for run in runs for found in read_streams(run) if found.random})
    return [f"  These backbones ran with random weights: {', '.join(names)}."] if names else []


def _examples(runs: Sequence[Run], corpus: Path) -> list[list[str]]:
    split = "test" if any(run.split == "test" for run in runs) else "val"
    first: dict[str, Run] = {}
    for run in runs:
        if run.split == split:
            first.setdefault(run.experiment, run)
    captions = {name: read_captions(first[name]) for name in list(first)[:SHOWN_EXPERIMENTS]}
    captioned = {clip for found in captions.values() for clip in found}
    clips = [clip for clip in read_corpus(corpus) if clip.id in captioned]
    examples = []
    for clip in gallery_clips(clips, SHOWN_CLIPS):
        rows = [[name, found[clip.id].text] for name, found in captions.items() if clip.id in found]
        reference = ["reference", " ".join(clip.captions[0].split())]
        examples.append([f"Clip {clip.id} ({split})", *_aligned([reference, *rows])])
    return examples


def _places(results: Path) -> list[str]:
    paths = {results / name: about for name, about in PLACES.items()}
    return _aligned([[str(path), about] for path, about in paths.items() if path.exists()])


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
