"""The model card of an exported folder: what it learnt from, how well it does, and its limits."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from posvc.datasets.annotations import expecting
from posvc.datasets.clips import SPLITS
from posvc.files import write_text
from posvc.metrics.scores import OutdatedScores, Scores, read_scores
from posvc.models.family import whole_words
from posvc.models.folder.history import read_history
from posvc.models.folder.manifest import card_file, published_at, read_manifest
from posvc.models.folder.recipe import ModelRecipe, read_recipe, read_vocabulary, stored_family
from posvc.report.stored import StreamRecord
from posvc.report.tables.bootstrap import FEWEST_CLIPS, estimate
from posvc.report.tables.markup import markdown_text
from posvc.settings.search import SearchSettings

SHOWN_METRICS = {"Bleu_4": "BLEU-4", "METEOR": "METEOR", "ROUGE_L": "ROUGE-L", "CIDEr": "CIDEr"}
STAGE_NAMES = {"pos": "POS generator", "xe": "Cross-entropy", "scst": "Self-critical"}

SplitScores = Mapping[tuple[str, str], Scores]  # by dataset and split


def write_card(model: Path, copy: Path, name: str) -> None:
    if not card_file(copy).exists():  # An exported folder keeps its card, and any edits to it.
        write_text(card_file(copy), model_card(copy, name, stored_scores(model)))


def stored_scores(model: Path) -> SplitScores:
    """What the workflow has scored since it made results/<dataset>/models/<experiment>/<seed>."""
    model = model.resolve()
    results, made = model.parent.parent.parent, published_at(model)
    folder = results / "captions" / model.parent.name / model.name
    files = {split: folder / f"{split}.scores.json" for split in SPLITS}
    found: dict[tuple[str, str], Scores] = {}
    for split, file in files.items():
        if model.parent.parent.name == "models" and file.is_file() and file.stat().st_mtime >= made:
            with suppress(OutdatedScores):
                found[results.name, split] = read_scores(file)
    return found


def model_card(folder: Path, name: str, scores: SplitScores) -> str:
    """`folder` has been loaded, so any code of its own is trusted. It will be called `name`."""
    runs, search = read_manifest(folder)
    recipe, family = read_recipe(runs[0]), stored_family(runs[0], trust_code=True)
    streams = [StreamRecord(each.recipe, each.producer) for each in recipe.streams]
    runs_code = recipe.own_family or any(each.backbone["type"] == "custom" for each in streams)
    command = ["posvc", "caption", "clip.mp4", "--model", name, *["--trust-code"] * runs_code]
    kind = "A video captioner" if len(runs) == 1 else f"An ensemble of {len(runs)} video captioners"
    with expecting(runs[0], "a model with its history and the provenance in its recipe"):
        data = list(_data(recipe, read_history(runs[0])))
    words = len(read_vocabulary(runs[0]).tag_counts)
    own_words = family.tokenizer is whole_words
    parts = [
        f"# {markdown_text(name)}",
        f"{kind} of the family {markdown_text(family.title)}, exported by posvc "
        f"{version('posvc')}. The folder holds every weight that it needs:",
        f"    {' '.join(shlex.join(command).split())}",
        "## Data",
        *data,
        "Any pretrained network in the next table also brings what it learnt elsewhere.",
        "## What it sees",
        _table(["Stream", "Network", "Steps a video", "Made with"], list(map(_stream, streams))),
        "## Scores",
        *_scores(scores, search),
        "## Limits",
        "\n".join(f"- {limit}" for limit in _limits(streams, words if own_words else None)),
    ]
    return "\n\n".join(parts) + "\n"


def _data(recipe: ModelRecipe, stages: Sequence[dict[str, Any]]) -> Iterator[str]:
    datasets, origin = [], recipe.provenance
    while origin:
        datasets.append(markdown_text(origin["dataset"]))
        origin = origin.get("start_from")
    trained = [stage for stage in stages if stage["best_step"]]
    if not trained:
        yield "The folder records no training by posvc."
        return
    before = "".join(f", from a model of the dataset {name}" for name in datasets[1:])
    yield f"It was trained on the dataset {datasets[0] if datasets else 'unknown'}{before}."
    header = ["Stage", "Training clips", "Validation clips", "Steps kept"]
    rows = []
    for stage in trained:
        clips = stage["clips"] or dict.fromkeys(SPLITS, "not recorded")
        rows.append([STAGE_NAMES[stage["stage"]], clips["train"], clips["val"], stage["best_step"]])
    yield _table(header, rows)


def _stream(stream: StreamRecord) -> list[object]:
    return [stream.name, stream.network, stream.recipe["steps"], stream.facts]


def _scores(scores: SplitScores, search: SearchSettings) -> Iterator[str]:
    if not scores:
        yield (
            "None were found. To have them here, run the workflow's target `scores`, and export "
            "the model again from its place under `results/`."
        )
        return
    rows = [[*place, len(each.clips), *_figures(each)] for place, each in scores.items()]
    yield _table(["Dataset", "Split", "Clips", *SHOWN_METRICS.values()], rows)
    method = "consensus search" if search.method == "consensus" else f"a beam of {search.beam}"
    yield (
        f"These are pycocoevalcap's scores x 100, with {method}. From {FEWEST_CLIPS} clips on, "
        "each has a 95% bootstrap interval over the clips. Where training chose its weights by the "
        "val split, that split flatters them."
    )


def _figures(scores: Scores) -> Iterator[str]:
    estimates = estimate([scores], scores.clips)
    for metric in SHOWN_METRICS:
        low, high = estimates[metric].interval
        interval = f" ({low:.1f} to {high:.1f})" if len(scores.clips) >= FEWEST_CLIPS else ""
        yield f"{estimates[metric].value:.1f}{interval}"


def _limits(streams: Sequence[StreamRecord], words: int | None) -> Iterator[str]:
    if any(stream.random for stream in streams):
        yield "**A backbone has random weights, which are only for tests.**"
    if words:
        yield f"It can write only the {words:,} words that it learnt from its training captions."
    yield (
        "It writes one English sentence from a few moments of a video, and hears no sound. "
        "Caption a long video with `--timed`."
    )
    yield (
        "It names things that are not there, most of all in videos unlike its data, and it "
        "repeats that data's guesses about people. Check a caption before you rely on it."
    )
    for stream in streams:
        if stream.backbone["type"] == "custom" and ".py:" not in stream.backbone["model"]:
            yield f"The package of {markdown_text(stream.backbone['model'])} must be installed."
    yield (
        "The dataset, and any weights under `backbones/`, have licences of their own. "
        "Read them before you pass this folder on."
    )


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(markdown_text(str(c)) for c in line)} |" for line in lines)
