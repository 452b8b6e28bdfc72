"""The text with which a run ends: the scores, a few captions, and where to find the rest."""

import csv
from collections.abc import Sequence
from pathlib import Path

from posvc.datasets.corpus import read_corpus
from posvc.report.inputs import Run, gallery_clips
from posvc.report.stored import read_captions, read_streams

SHOWN_CLIPS = 3
SHOWN_EXPERIMENTS = 4
HIDDEN_METRICS = ("Bleu_1", "Bleu_2", "Bleu_3")
PLACES = {
    "report.html": "tables, curves and a gallery; open it in a browser",
    "scores.csv": "every score",
    "tables": "Markdown, LaTeX and CSV",
    "models": "for `posvc caption VIDEO --model DIR`",
    "captions": "COCO results and per-clip scores",
}


def summarise(
    dataset: str, scoreboard: Path, runs: Sequence[Run], corpus: Path, results: Path
) -> str:
    parts = [
        [f"Scores on {dataset} (x 100)", *_scores(scoreboard), *_random_weights(runs)],
        *_examples(runs, corpus),
        ["Results", *_places(results)],
    ]
    return "\n\n".join("\n".join(lines) for lines in parts)


def _scores(scoreboard: Path) -> list[str]:
    with scoreboard.open(encoding="utf-8-sig", newline="") as file:
        header, *lines = csv.reader(file)
    shown = [place for place, name in enumerate(header) if name not in HIDDEN_METRICS]
    for line in lines:
        line[3:] = [
            (f"{float(figure):.2f}" if figure else "n/a").rjust(max(6, len(name)))
            for name, figure in zip(header[3:], line[3:], strict=True)
        ]
    return _aligned([[line[place] for place in shown] for line in (header, *lines)])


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
