"""Planning at 10,000 and 100,000 clips: the papers' tables for MSR-VTT, on placeholder videos."""

import csv
import json
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import compare
from posvc.settings.load import workflow_folder

CAPTIONS_PER_CLIP = 20
DATASET = {"format": "table", "videos": "clips", "captions": "captions.csv", "keep": "all"}
CONFIG = {"dataset": "msrvtt", "datasets": {"msrvtt": DATASET}}


def make_dataset(folder: Path, clips: int) -> Path:
    (folder / "clips").mkdir(parents=True)
    with (folder / "captions.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["video", "caption"])
        for clip in range(clips):
            (folder / "clips" / f"video{clip}.mp4").write_text(str(clip))
            for number in range(CAPTIONS_PER_CLIP):
                table.writerow([f"video{clip}", f"a person does thing {number} in clip {clip}"])
    (folder / "config.json").write_text(json.dumps(CONFIG))
    return folder


def dry_run(folder: Path, snakefile: Path, *more: str) -> str:
    command = [sys.executable, "-m", "snakemake", "-s", str(snakefile), "-n", "--cores", "all"]
    done = subprocess.run([*command, *more], cwd=folder, check=True, capture_output=True, text=True)
    return done.stdout + done.stderr


def plan(folder: Path) -> str:
    return dry_run(folder, workflow_folder() / "Snakefile", "--configfile", "config.json")


def video_jobs(printed: str) -> int:
    counts = dict(re.findall(r"^(decode|compute_flow|extract) +(\d+)$", printed, re.MULTILINE))
    return sum(map(int, counts.values()))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        small, large = (make_dataset(root / str(clips), clips) for clips in (10_000, 100_000))
        (root / "Snakefile").touch()
        empty = partial(dry_run, root, root / "Snakefile")
        print(
            compare("Dry run, 10,000 clips over empty (at most 10)", partial(plan, small), empty, 3)
        )
        growth = "Dry run, 100,000 clips over 10,000 (at most 10)"
        print(compare(growth, partial(plan, large), partial(plan, small), 1))
        print(f"Video jobs at 100,000 clips: {video_jobs(plan(large))} (under 1,000)")


if __name__ == "__main__":
    main()
