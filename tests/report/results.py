"""A small results folder, as the other stages would leave it."""

import json
import random

from posvc.datasets.clips import Clip
from posvc.datasets.corpus import write_corpus
from posvc.files import write_text, write_versioned
from posvc.metrics.scores import write_scores
from posvc.report.inputs import Entry, Run, TableJob, filled_sheet, table_files
from posvc.report.tables.layout import read_table
from posvc.report.tables.make import make_table
from posvc.settings.parse import parse
from posvc.settings.tables import TableSettings
from tests.metrics.fake import fake_scores

AWKWARD = ["<script>alert(1)</script>", "50% & up_", "=1+1"]
WORDS = ["man", "dog", "car", "ball", "runs", "jumps", "red", "big", "road", "park", "cat", "fast"]


def sentences(count, seed=0):
    chance = random.Random(seed)
    return {f"clip{n:03}": " ".join(chance.choices(WORDS, k=8)) for n in range(count)}


def garble(truth, errors, seed):
    """Each word is replaced with the chance `errors`, and some captions stop early."""
    chance = random.Random(seed)
    return {
        clip: " ".join(
            chance.choice(WORDS) if chance.random() < errors else word
            for word in text.split()[: chance.randint(6, 8)]
        )
        for clip, text in truth.items()
    }


def scores_of(captions, truth):
    return fake_scores(captions, {clip: [truth[clip]] for clip in captions})


class Results:
    def __init__(self, folder, truth=None):
        self.folder, self.truth = folder, truth or sentences(30)
        self.corpus = folder / "corpus.json"
        clips = [Clip(clip, clip, "test", (text,)) for clip, text in self.truth.items()]
        write_corpus(self.corpus, [Clip("seen", "seen", "train", ("a man",)), *clips])

    def run(self, experiment, captions=None, *, seed=0, errors=0.3, weights=None, **files):
        captions = captions or garble(self.truth, errors, f"{experiment}{seed}")
        folder = self.folder / "models" / experiment / f"seed-{seed}"
        _write_model(folder, weights)
        results = [{"image_id": c, "caption": t, "pos": "ART NOUN"} for c, t in captions.items()]
        write_text(folder / "test.json", json.dumps(results))
        write_scores(folder / "scores.json", scores_of(captions, self.truth))
        return Run(
            experiment,
            seed,
            "test",
            (folder,),
            folder / "test.json",
            folder / "scores.json",
            **files,
        )

    def table(self, settings, *rows, published_on="table", as_published=False, name="t"):
        """Each of `rows` is a list of runs."""
        settings = parse(TableSettings, {"title": "Title", **settings})
        entries = tuple(Entry(tuple(runs), as_published) for runs in rows)
        sheet = filled_sheet(self.folder, name)
        filled = sheet if sheet.exists() else None
        make_table(
            TableJob(
                name, settings, "mine", published_on, entries, self.corpus, self.folder, filled
            )
        )
        return read_table(table_files(self.folder, name, settings.kind)["json"])

    def text(self, suffix):
        return (self.folder / "tables" / f"t.{suffix}").read_text(encoding="utf-8-sig")


def _write_model(folder, weights):
    stream = {
        "recipe": {"name": "resnet18", "backbone": {"type": "timm", "weights": weights}},
        "producer": {"weights": weights or "timm/resnet18.a1_in1k", "precision": "float32"},
        "width": 512,
    }
    recipe = {"settings": {"hidden": 96}, "streams": [stream], "provenance": {"dataset": "mine"}}
    write_versioned(folder / "recipe.json", "recipe", 1, recipe)
    points = [
        {"step": 10 * epoch, "epoch": epoch, "loss": loss, "score": score}
        for epoch, loss, score in [(0, None, 0), (1, 4.0, 20), (2, 3.0, 40), (4, 2.0, 30)]
    ]
    stage = {"stage": "xe", "metric": "CIDEr", "best_step": 20, "device": "cpu", "points": points}
    write_versioned(folder / "history.json", "history", 1, {"stages": [stage]})
