"""A small results folder, as the other stages would leave it."""

import json
import random
from dataclasses import replace
from functools import cache

from posvc.datasets.clips import Clip
from posvc.datasets.corpus import write_corpus
from posvc.files import write_text, write_versioned
from posvc.metrics.scores import write_scores
from posvc.models.folder.manifest import member_folders
from posvc.models.folder.recipe import ModelRecipe, Stream, write_recipe
from posvc.report.inputs import Entry, Run, TableJob, filled_sheet, table_files
from posvc.report.tables.layout import read_table_json
from posvc.report.tables.make import make_table
from posvc.settings.corpus import TaggerSettings, TextSettings
from posvc.settings.load import load_config, load_studies
from posvc.settings.parse import parse
from posvc.settings.tables import TableSettings
from tests.metrics.fake import fake_scores

AWKWARD = ["<script>alert(1)</script>", "50% & up_", "=1+1"]
TEXT = TextSettings(TaggerSettings("textblob"), 1, 28)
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
    def __init__(self, folder, truth=None, config=None):
        """With `config`, models are stored as it defines them. Without, each is a light GFN."""
        self.study = config and study_of(config)
        self.text_settings = self.study.settings.text if config else TEXT
        self.seen = {"train": 1200, "val": 100}
        self.folder, self.truth = folder, truth or sentences(30)
        self.corpus = folder / "corpus.json"
        clips = [Clip(clip, clip, "test", (text,)) for clip, text in self.truth.items()]
        write_corpus(self.corpus, [Clip("seen", "seen", "train", ("a man",)), *clips])

    def run(self, experiment, captions=None, *, seed=0, errors=0.3, weights=None, **files):
        captions = captions or garble(self.truth, errors, f"{experiment}{seed}")
        folder = self.folder / "models" / experiment / f"seed-{seed}"
        model = (
            self.study.experiments[experiment]
            if self.study
            else _with_weights(_light_gfn(), weights)
        )
        members = _write_model(folder, model, self.text_settings.max_words, self.seen)
        results = [{"image_id": c, "caption": t, "pos": "ART NOUN"} for c, t in captions.items()]
        write_text(folder / "test.json", json.dumps(results))
        write_scores(folder / "scores.json", scores_of(captions, self.truth))
        return Run(
            experiment,
            seed,
            "test",
            members,
            folder / "test.json",
            folder / "scores.json",
            **files,
        )

    def predictions(self, experiment, captions=None, errors=0.3, split="test", seed=0):
        """A run with no model behind it."""
        captions = captions or garble(self.truth, errors, f"{experiment}{split}{seed}")
        stem = self.folder / "captions" / experiment / f"{split}-{seed}"
        files = stem.with_suffix(".json"), stem.with_suffix(".scores.json")
        results = [{"image_id": clip, "caption": text} for clip, text in captions.items()]
        write_text(files[0], json.dumps(results))
        write_scores(files[1], scores_of(captions, self.truth))
        return Run(experiment, seed, split, (), *files)

    def table(self, settings, *rows, published_on="mine", name="t", validation=(), notes=()):
        """Each of `rows` is a list of runs."""
        settings = parse(TableSettings, {"title": "Title", **settings})
        entries = tuple(Entry(tuple(runs)) for runs in rows)
        sheet = filled_sheet(self.folder, name)
        filled = sheet if sheet.exists() else None
        make_table(
            TableJob(
                name,
                settings,
                "mine",
                published_on,
                self.text_settings,
                entries,
                self.corpus,
                self.folder,
                filled,
                tuple(validation),
                tuple(notes),
            )
        )
        return read_table_json(table_files(self.folder, name, settings.kind)["json"])

    def text(self, suffix):
        return (self.folder / "tables" / f"t.{suffix}").read_text(encoding="utf-8-sig")


def study_of(config):
    (study,) = load_studies(load_config(config))
    return study


@cache
def _light_gfn():
    return study_of({"experiments": "gfn"}).experiments["gfn"]


def _with_weights(experiment, weights):
    first = experiment.features[0]
    first = replace(first, backbone=replace(first.backbone, weights=weights))
    return replace(experiment, features=(first,))


def _write_model(folder, experiment, max_words, seen):
    """As training would. Returns the members' folders."""
    streams = []
    for recipe in experiment.features:
        weights = f"{recipe.backbone.model} (sha256:0123456789ab)"
        producer = {"weights": "random" if recipe.backbone.weights == "random" else weights}
        streams.append(Stream(512, recipe, producer | {"precision": "float32"}))
    points = [
        {"step": 10 * epoch, "epoch": epoch, "loss": loss, "score": score}
        for epoch, loss, score in [(0, None, 0), (1, 4.0, 20), (2, 3.0, 40), (4, 2.0, 30)]
    ]
    summary = {"metric": "CIDEr", "best_step": 20, "device": "cpu", "points": points, "clips": seen}
    stages = [summary | {"stage": s.name, "training": s.training} for s in experiment.stages]
    recipe = ModelRecipe(
        experiment.model,
        stages[-1]["stage"],
        0,
        max_words,
        streams,
        {},
        bool(experiment.family_file),
    )
    members = member_folders(folder, experiment.members)
    for member in members:
        write_recipe(member, recipe)
        write_versioned(member / "history.json", "history", 1, {"stages": stages})
    manifest = {"members": len(members), "search": experiment.search}
    write_versioned(folder / "captioner.json", "captioner", 1, manifest)
    return tuple(members)
