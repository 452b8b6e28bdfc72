"""ActivityNet Captions (Krishna et al., 2017): each sentence describes one segment of a video."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from posvc.datasets.annotations import (
    Annotations,
    expecting,
    hashed_percentile,
    names_a_file,
    read_json,
    require,
    segment_id,
)
from posvc.datasets.clips import Clip, Split

_TRAIN, _TEST = "train.json", "val_1.json"
LAYOUTS = ((_TRAIN, _TEST),)
_HELD_OUT_PERCENT = 5
_PREFIX = "v_"
_YOUTUBE_ID_LENGTH = 11


def read_activitynet(path: Path) -> Annotations:
    """The test captions are not public: val_1 is our test split, and part of train our val."""
    train_file, test_file = _files(path)
    train = read_segments(train_file, read_json(train_file), "train")
    test = read_segments(test_file, read_json(test_file), "test")
    clips = [
        replace(clip, split="val") if hashed_percentile(clip.video) < _HELD_OUT_PERCENT else clip
        for clip in train.clips
    ]
    seconds = {**train.seconds, **test.seconds}
    return Annotations(clips + test.clips, seconds, {v: _other_name(v) for v in seconds})


def has_segments(content: Any) -> bool:
    first = next(iter(content.values()), None) if isinstance(content, dict) else None
    return isinstance(first, dict) and "timestamps" in first


def read_segments(path: Path, content: Any, split: Split) -> Annotations:
    clips, seconds = [], {}
    seen: Counter[str] = Counter()
    with expecting(path, "an ActivityNet Captions file"):
        for video, entry in content.items():
            seconds[video] = _time(entry["duration"])
            for (start, end), sentence in zip(entry["timestamps"], entry["sentences"], strict=True):
                name = segment_id(video, start, end)
                seen[name] += 1
                if seen[name] > 1:  # two events with the same times stay two clips, as published
                    name += f"_{seen[name]}"
                times = _time(start), min(_time(end), seconds[video])
                clips.append(Clip(name, video, split, (sentence.strip(),), *times))
    return Annotations(clips, seconds)


def _files(path: Path) -> list[Path]:
    """A named file takes the place of train.json if 'train' is in its name, or else of val_1."""
    if not names_a_file(path):
        return require(path, LAYOUTS, "activitynet")
    if "train" in path.name.lower():
        return [path, path.with_name(_TEST)]
    return [path.with_name(_TRAIN), path]


def _time(value: Any) -> float:
    if not abs(value) < 1e9:  # nor is NaN
        raise ValueError(f"{value} is not a time")
    return float(value)


def _other_name(video: str) -> str:
    """A YouTube id may itself begin with v_."""
    has_prefix = video.startswith(_PREFIX) and len(video) != _YOUTUBE_ID_LENGTH
    return video.removeprefix(_PREFIX) if has_prefix else _PREFIX + video
