"""ActivityNet Captions (Krishna et al., 2017): each sentence describes one segment of a video."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from posvc.datasets.annotations import expecting, read_json, require, segment_id
from posvc.datasets.clips import Clip, Split
from posvc.datasets.splits import hashed_percentile

RELEASED = ("train.json", "val_1.json")
_HELD_OUT_PERCENT = 5


def read_activitynet(path: Path) -> list[Clip]:
    """The test captions are not public: val_1 is our test split, and part of train our val."""
    folder = path.parent if path.is_file() else path
    train, test = require(folder, RELEASED, "the ActivityNet Captions release")
    clips = [
        replace(clip, split="val") if hashed_percentile(clip.video) < _HELD_OUT_PERCENT else clip
        for clip in activitynet_clips(train, read_json(train), "train")
    ]
    return clips + activitynet_clips(test, read_json(test), "test")


def activitynet_clips(path: Path, content: Any, split: Split) -> list[Clip]:
    clips = []
    seen: Counter[str] = Counter()
    with expecting(path, "an ActivityNet Captions file"):
        for video, entry in content.items():
            for (start, end), sentence in zip(entry["timestamps"], entry["sentences"], strict=True):
                name = segment_id(video, start, end)
                seen[name] += 1
                if seen[name] > 1:  # two events with the same times stay two clips, as published
                    name += f"_{seen[name]}"
                times = float(start), float(min(end, entry["duration"]))
                clips.append(Clip(name, video, split, (sentence.strip(),), *times))
    return clips
