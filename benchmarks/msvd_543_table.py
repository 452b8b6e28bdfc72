"""Write the captions of the sample msvd-543 as a table, with 60 clips for validation.

    python -m benchmarks.msvd_543_table data/msvd-543

The sample has only 27 of MSVD's validation clips, which choose an epoch badly. Training clips make
up the rest. Those cut from one YouTube video move together, since they look alike.
"""

import csv
import random
import sys
from collections import defaultdict
from pathlib import Path

from posvc.datasets.clips import Clip
from posvc.datasets.msvd import read_msvd

VALIDATION_CLIPS = 60
SEED = 0


def held_out(clips: list[Clip]) -> set[str]:
    by_source = defaultdict(list)
    for clip in clips:
        if clip.split == "train":
            by_source[clip.id.rsplit("_", 2)[0]].append(clip.id)
    groups = sorted(by_source.values())
    random.Random(SEED).shuffle(groups)
    wanted, chosen = VALIDATION_CLIPS - sum(clip.split == "val" for clip in clips), set()
    for group in groups:
        if len(chosen) + len(group) <= wanted:
            chosen.update(group)
    return chosen


def write_table(folder: Path) -> None:
    present = {video.stem for video in (folder / "videos").iterdir()}
    annotated = read_msvd(folder / "annotations").clips
    clips = sorted((clip for clip in annotated if clip.id in present), key=lambda clip: clip.id)
    moved = held_out(clips)
    with (folder / "captions.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["video", "caption", "split"])
        for clip in clips:
            split = "val" if clip.id in moved else clip.split
            table.writerows([clip.id, caption, split] for caption in clip.captions)


if __name__ == "__main__":
    write_table(Path(sys.argv[1]))
