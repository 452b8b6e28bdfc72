"""A user's working folder, and the real `snakemake` command run in it."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import yaml

from posvc.settings.parse import overlay

CHECKOUT = Path(__file__).resolve().parents[2]
SOURCES = ["posvc", "rules", "profiles", "envs", "workflow_scripts", "Snakefile", "config.yaml"]
SOURCES += ["snakemake_logger_plugin_posvc"]
UNSEEN = ("all", "total", "select")
MODULE_UNSEEN = [f"posvc_{rule}" for rule in UNSEEN]

_ONE_EPOCH = {stage: {"max_epochs": 1} for stage in ("pos", "xe", "scst")}
BRIEF_TRAINING = {"gfn": _ONE_EPOCH, "asgn": _ONE_EPOCH}
TINY = {
    "shards": 1,
    "splits": ["test"],
    "gallery": 2,
    "constant_sentence": False,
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

    def planned(self, *arguments):
        """The rule and the outputs of each job that a dry run plans."""
        jobs = re.findall(
            r"^rule (\w+):\n(?:.+\n)*?    output: (.+)", self.run(*arguments, "-n"), re.M
        )
        return [(rule, re.sub(r" \(.*?\)", "", files).split(", ")) for rule, files in jobs]

    def pretend(self, *arguments):
        """Finish the run without its jobs: write placeholders, and let `--touch` record them."""
        for rule, outputs in sorted(self.planned(*arguments), key=lambda job: job[0] != "select"):
            for path in (self.folder / output for output in outputs):
                if rule == "select":
                    shutil.rmtree(path.parent, ignore_errors=True)
                path.parent.mkdir(parents=True, exist_ok=True)
                if rule == "publish" and path.name.startswith("seed"):
                    path.mkdir(exist_ok=True)
                else:
                    path.write_text(json.dumps({"failures": {}, "made": uuid.uuid4().hex}))
        self.run(*arguments, "--touch", "--forceall")


class ImportingProject(Project):
    """The same, through a Snakefile of the user's that imports ours as a module."""

    def __init__(self, folder, config, checkout=CHECKOUT, prefix=None):
        super().__init__(folder, config, checkout)
        self.prefix = prefix

    def command(self, *arguments):
        (self.folder / "Snakefile").write_text(
            f"module posvc:\n    snakefile: {str(self.checkout / 'Snakefile')!r}\n"
            + (f"    prefix: {self.prefix!r}\n" if self.prefix else "")
            + "    config: config\n\nuse rule * from posvc as posvc_*\n"
        )
        fixed = ["--cores", "2", "--configfile", "mine.yaml"]
        return [sys.executable, "-m", "snakemake", *arguments, *fixed]

    def pending(self, *arguments):
        counts = super().pending(*arguments or ["posvc_all"])
        return {r.removeprefix("posvc_"): n for r, n in counts.items() if r not in MODULE_UNSEEN}


def job_counts(printed):
    counts = dict(re.findall(r"^(\w+) +(\d+)$", printed, re.MULTILINE))
    return {rule: int(count) for rule, count in counts.items() if rule not in UNSEEN}


def copy_checkout(target):
    for name in SOURCES:
        source = CHECKOUT / name
        if source.is_dir():
            shutil.copytree(source, target / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(source, target / name)
    return target


def write_table(path, videos, caption="a dog runs", test_caption="a dog runs"):
    """A captions table whose first two videos are the validation and test splits."""
    splits = ["val", "test", *["train"] * len(videos)]
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [
            (video, test_caption if split == "test" else caption, split)
            for video, split in zip(videos, splits, strict=False)
        ]
        csv.writer(file).writerows([("video", "caption", "split"), *rows])


def own_dataset(**settings):
    mine = {"format": "table", "videos": "clips", "captions": "captions.csv", "preset": "light"}
    return {"dataset": "mine", "datasets": {"mine": mine | settings}}
