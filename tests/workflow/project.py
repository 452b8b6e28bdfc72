"""A user's working folder, and the real `snakemake` command run in it."""

import contextlib
import csv
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from posvc.settings.parse import overlay

CHECKOUT = Path(__file__).resolve().parents[2]
SOURCES = ["posvc", "rules", "profiles", "envs", "workflow_scripts", "Snakefile", "config.yaml"]

_ONE_EPOCH = {stage: {"max_epochs": 1} for stage in ("pos", "xe", "scst")}
BRIEF_TRAINING = {"gfn": _ONE_EPOCH, "asgn": _ONE_EPOCH}
TINY = {
    "shards": 1,
    "splits": ["test"],
    "gallery": 2,
    "steps": {"sequence": 2, "map": 2},
    "search": {"beam": 2, "max_words": 8},
    "training": BRIEF_TRAINING,
}
TINY_DEMO = {"datasets": {"demo": {**TINY, "clips": 12}}}
# No weights to load, so that the tests of the workflow itself start quickly.
FLOW_ONLY = {"streams": dict.fromkeys(["content", "map_2d"], "flow_histograms")}
POSVC = [sys.executable, "-m", "posvc"]


class Project:
    def __init__(self, folder, config, checkout=CHECKOUT):
        self.folder, self.config, self.checkout = folder, {}, checkout
        self.environment = {"PYTHONPATH": str(checkout)}
        folder.mkdir(parents=True, exist_ok=True)
        self.configure(config)

    def configure(self, changes):
        self.config = overlay(self.config, changes)
        (self.folder / "mine.yaml").write_text(yaml.safe_dump(self.config))

    def command(self, *arguments):
        fixed = ["-s", self.checkout / "Snakefile", "--cores", "2", "--configfile", "mine.yaml"]
        return [sys.executable, "-m", "snakemake", *arguments, *map(str, fixed)]

    def call(self, command):
        """The exit status, and all that was printed."""
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=os.environ | self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return done.returncode, done.stdout

    def run(self, *arguments):
        status, printed = self.call(self.command(*arguments))
        assert status == 0, printed[-6000:]
        return printed

    def failure(self, *arguments):
        status, printed = self.call(self.command(*arguments))
        assert status != 0, printed[-6000:]
        assert "Traceback" not in printed
        return printed

    def pending(self, *arguments):
        """How many jobs of each rule a dry run plans."""
        return job_counts(self.run(*arguments, "--dry-run", "--quiet", "rules"))

    def results(self, dataset):
        return self.folder / "results" / dataset

    def scores(self, dataset):
        with (self.results(dataset) / "scores.csv").open(encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    def captions(self, dataset, experiment, split="test"):
        path = self.results(dataset) / "captions" / experiment / "seed-0" / f"{split}.json"
        return {item["image_id"]: item for item in json.loads(path.read_text())}

    def plan(self):
        from posvc.plan.build import build_plan

        from posvc.settings.load import load_config

        with contextlib.chdir(self.folder):
            return build_plan(load_config(self.config))


def job_counts(printed):
    counts = dict(re.findall(r"^(\w+) +(\d+)$", printed, re.MULTILINE))
    return {rule: int(count) for rule, count in counts.items() if rule not in ("all", "total")}


def copy_checkout(target):
    for name in SOURCES:
        source = CHECKOUT / name
        if source.is_dir():
            shutil.copytree(source, target / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(source, target / name)
    return target


def write_table(path, videos, caption="a dog runs"):
    """A captions table whose first two videos are the validation and test splits."""
    splits = ["val", "test", *["train"] * len(videos)]
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [(video, caption, split) for video, split in zip(videos, splits, strict=False)]
        csv.writer(file).writerows([("video", "caption", "split"), *rows])


def own_dataset(**settings):
    mine = {"format": "table", "videos": "clips", "captions": "captions.csv", "preset": "light"}
    return {"dataset": "mine", "datasets": {"mine": mine | settings}}
