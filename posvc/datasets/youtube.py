"""ActivityNet Captions, YouCook2 and VATEX, whose test captions are not all public."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from posvc.datasets import cells
from posvc.datasets.annotations import SPLIT_NAMES, Annotations, expecting, files_of, hashed_split
from posvc.datasets.clips import SPLITS, Clip
from posvc.datasets.fields import USUAL, Fields
from posvc.datasets.leaks import origins_by_name
from posvc.datasets.records import CaptionFile

ACTIVITYNET = (("train.json", "val_1.json"),)
YOUCOOK2 = (("youcookii_annotations_trainval.json",),)
_VATEX = "vatex_training_v1.0.json", "vatex_validation_v1.0.json"
VATEX = (*_VATEX, "vatex_public_test_english_v1.1.json"), _VATEX
_VATEX_SECONDS = 10.0
_HELD_OUT = range(5)  # percentiles


def read_activitynet(path: Path, fields: Fields = USUAL) -> Annotations:
    """Krishna et al., 2017. Each sentence describes one segment of a video."""
    found = _read(_files(path, ACTIVITYNET, "activitynet"), fields)
    return replace(found, aliases={clip.video: _other_name(clip.video) for clip in found.clips})


def read_youcook2(path: Path, fields: Fields = USUAL) -> Annotations:
    """Zhou et al., 2018. One file has the segments of both splits."""
    return _read(_files(path, YOUCOOK2), fields)


def read_vatex(path: Path, fields: Fields = USUAL) -> Annotations:
    """Wang et al., 2019. The videos are cut already, and named as the clips are."""
    files = _files(path, VATEX)
    found = _read(files if files[-1] == path or files[-1].exists() else files[:2], fields)
    return replace(found, origins=origins_by_name(found.clips))


def _read(files: Sequence[Path], fields: Fields) -> Annotations:
    """With no test clips, the validation clips are our test split, and part of train our val."""
    clips, seconds = [], {}
    for file, split in zip(files, SPLITS, strict=False):
        with expecting(file, "in its published form"):
            for record in CaptionFile(file, fields).sound_records(lax=True):
                video, about, _, captions = record
                times, own = about["times"], SPLIT_NAMES[about.get("split", split)]
                seconds[video] = cells.seconds(about["duration"]) if times else _VATEX_SECONDS
                times = times and (times[0], min(times[1], seconds[video]))
                clips.append(Clip(record.clip(video), video, own, tuple(captions), *times))
    has_test = any(clip.split == "test" for clip in clips)
    return Annotations(clips if has_test else list(map(_moved, clips)), seconds)


def _moved(clip: Clip) -> Clip:
    split = "test" if clip.split == "val" else hashed_split(clip.video, _HELD_OUT, range(0))
    return clip if split == "train" else replace(clip, split=split)


def _files(path: Path, layouts: Sequence[Sequence[str]], fetched_as: str = "") -> list[Path]:
    """A named file takes the place of the split that its name has, or else of val."""
    if (files := files_of(path, layouts, fetched_as)) != [path]:
        return files
    files, name = [path.with_name(name) for name in layouts[0]], path.name.lower()
    files[min(0 if "train" in name else 2 if "test" in name else 1, len(files) - 1)] = path
    return files


def _other_name(video: str) -> str:
    """A YouTube id, of 11 characters, may itself begin with v_."""
    return video[2:] if video.startswith("v_") and len(video) != 11 else f"v_{video}"
