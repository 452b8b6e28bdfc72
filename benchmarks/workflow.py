"""The workflow against an earlier release's checkout, both in this Python.

python -m benchmarks.workflow EARLIER dry-run [CLIPS]    the papers' tables, on placeholders
python -m benchmarks.workflow EARLIER demo               the demo, then nothing to do
"""

import argparse
import csv
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.harness import Comparison

CHECKOUT = Path(__file__).resolve().parents[1]
CAPTIONS_PER_CLIP = 20


@dataclass
class Runner:
    """One checkout's Snakefile, in a working folder of its own."""

    checkout: Path
    folder: Path
    printed: str = ""
    cpu_seconds: list[float] = field(default_factory=list)

    def run(self, *arguments: str) -> None:
        self.folder.mkdir(exist_ok=True)
        command = [sys.executable, "-m", "snakemake", "-s", self.checkout / "Snakefile"]
        # Each side compiles its own kernels, as a first demo does.
        own = {"PYTHONPATH": str(self.checkout), "NUMBA_CACHE_DIR": str(self.folder / ".numba")}
        before = _cpu_seconds()
        done = subprocess.run(
            [*command, "--cores", "all", *arguments],
            cwd=self.folder,
            env=os.environ | own,
            capture_output=True,
            text=True,
        )
        self.cpu_seconds.append(_cpu_seconds() - before)
        self.printed = done.stdout + done.stderr
        if done.returncode:
            sys.exit(self.printed[-4000:])


def _cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def race(name: str, baseline: Runner, ours: Runner, rounds: int, *arguments: str) -> None:
    comparison = Comparison(name)
    for _ in range(rounds):
        comparison.add_round(lambda: baseline.run(*arguments), lambda: ours.run(*arguments))
    wall = [statistics.median(side.seconds) for side in (comparison.ours, comparison.baseline)]
    cpu = [statistics.median(side.cpu_seconds[-rounds:]) for side in (ours, baseline)]
    shares = (f"{a:.1f} s of {b:.1f} s = {a / b:.2f}" for a, b in (wall, cpu))
    print("{}: {}; CPU time {}".format(name, *shares), flush=True)


def make_dataset(folder: Path, clips: int) -> Path:
    """Its config file."""
    videos, captions = folder / "clips", folder / "captions.csv"
    videos.mkdir(parents=True)
    with captions.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["video", "caption"])
        for clip in range(clips):
            (videos / f"video{clip}.mp4").write_text(str(clip))
            for number in range(CAPTIONS_PER_CLIP):
                table.writerow([f"video{clip}", f"a person does thing {number} in clip {clip}"])
    dataset = {"format": "table", "videos": str(videos), "captions": str(captions), "keep": "all"}
    config = folder / "config.json"
    config.write_text(json.dumps({"dataset": "msrvtt", "datasets": {"msrvtt": dataset}}))
    return config


def dry_run(earlier: Runner, ours: Runner, root: Path, clips: int) -> None:
    arguments = "--dry-run", "--configfile", str(make_dataset(root / "data", clips))
    race(f"First dry run, {clips:,} clips", earlier, ours, 1, *arguments)
    race("Second dry run (target 0.33)", earlier, ours, 3, *arguments)
    jobs = (dict(re.findall(r"^(\w+) +(\d+)$", side.printed, re.M)) for side in (ours, earlier))
    print("Jobs: {}, against {}".format(*(each["total"] for each in jobs)))


def demo(earlier: Runner, ours: Runner, root: Path) -> None:
    Runner(CHECKOUT, root / "downloads").run("downloads")  # or the first side would pay for both
    race("The demo (target 0.67)", earlier, ours, 1, "--quiet", "progress")
    for name, side in ("ours", ours), ("earlier", earlier):
        print(f"  CIDEr, {name}: {', '.join(_cider(side.folder / 'results/demo/scores.csv'))}")
    race("Nothing to do (target 0.50)", earlier, ours, 7)
    assert all("Nothing to be done" in side.printed for side in (earlier, ours))
    empty = Runner(root / "empty", root / "empty")
    empty.checkout.mkdir()
    (empty.checkout / "Snakefile").touch()
    race("An empty Snakefile, against the earlier release with nothing to do", earlier, empty, 5)


def _cider(scores: Path) -> Iterable[str]:
    with scores.open(encoding="utf-8-sig") as file:
        return [f"{r['experiment']} {r['split']} {r['CIDEr']}" for r in csv.DictReader(file)]


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("earlier", type=Path)
    parser.add_argument("work", choices=["dry-run", "demo"])
    parser.add_argument("clips", type=int, nargs="?", default=100_000)
    asked = parser.parse_args()
    if not (asked.earlier / "Snakefile").is_file():
        parser.error(f"{asked.earlier} has no Snakefile. Name a checkout of posvc.")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        sides = Runner(asked.earlier.resolve(), root / "earlier"), Runner(CHECKOUT, root / "ours")
        if asked.work == "demo":
            demo(*sides, root)
        else:
            dry_run(*sides, root, asked.clips)


if __name__ == "__main__":
    main()
