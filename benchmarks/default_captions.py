"""CIDEr and CPU seconds of `posvc caption` with no model, here and in another checkout.

    python -m benchmarks.default_captions DATASET CHECKOUT OUTPUT [STEP]

DATASET holds videos/ and captions.csv, with the columns video, caption and split. Every STEP-th of
its test clips is captioned, by one command on each side. OUTPUT gets the captions.
"""

import csv
import json
import os
import subprocess
import sys
from collections import defaultdict
from itertools import islice
from pathlib import Path

import numpy as np

from posvc.metrics.scoring import tokenize, word_statistics

HERE = Path(__file__).resolve().parents[1]


def caption(checkout: Path, videos: list[Path], output: Path) -> float:
    """The CPU seconds of the whole process. Python finds posvc in the folder that it starts in."""
    command = [sys.executable, "-m", "posvc", "caption", "--json", *videos]
    before = os.times()
    with output.open("w") as file:
        subprocess.run(command, cwd=checkout, stdout=file, check=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def main(dataset: str, checkout: str, output: str, step: str = "1") -> None:
    folder, references = Path(dataset).resolve(), defaultdict(list)
    with (folder / "captions.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if row["split"] == "test":
                references[row["video"]].append(row["caption"])
    videos = sorted(path for path in (folder / "videos").iterdir() if path.stem in references)
    videos, ciders = videos[:: int(step)], []
    tokenised = iter(tokenize([text for video in videos for text in references[video.stem]]))
    theirs = [list(islice(tokenised, len(references[video.stem]))) for video in videos]
    Path(output).mkdir(parents=True, exist_ok=True)
    for name, where in ("ours", HERE), ("baseline", Path(checkout)):
        said = Path(output, f"{name}.jsonl")
        seconds = caption(where, videos, said)
        ours = tokenize([json.loads(line)["caption"] for line in said.read_text().splitlines()])
        ciders.append(100 * word_statistics(ours, theirs)[2])
        print(f"{name}: CIDEr {ciders[-1].mean():.1f}, {seconds:.0f} CPU seconds", flush=True)
    draws = np.random.default_rng(0).integers(len(videos), size=(10_000, len(videos)))
    low, high = np.percentile(ciders[0][draws].mean(1) / ciders[1][draws].mean(1), [2.5, 97.5])
    ratio = ciders[0].mean() / ciders[1].mean()
    print(f"{len(videos)} clips: {ratio:.2f} times the CIDEr (95%: {low:.2f} to {high:.2f})")


if __name__ == "__main__":
    main(*sys.argv[1:])
