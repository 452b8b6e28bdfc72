"""MSR-VTT (Xu et al., 2016)."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from posvc.datasets.annotations import expecting, read_json, require
from posvc.datasets.clips import Clip
from posvc.datasets.splits import SPLIT_NAMES

RELEASED = ("train_val_videodatainfo.json", "test_videodatainfo.json")
COMBINED = "videodatainfo.json"


def read_msrvtt(path: Path) -> list[Clip]:
    """Read one file, or a folder that holds the two released files or one that combines them."""
    if path.is_file() or path.suffix == ".json":
        files = [path]
    elif (path / COMBINED).is_file():
        files = [path / COMBINED]
    else:
        files = require(path, RELEASED, "the MSR-VTT 2016 release")
    return [clip for file in files for clip in msrvtt_clips(file, read_json(file))]


def msrvtt_clips(path: Path, content: Any) -> list[Clip]:
    """`start time` and `end time` are ignored: the distributed videos are already cut to them."""
    with expecting(path, "an MSR-VTT annotation file"):
        captions = defaultdict(list)
        for sentence in content["sentences"]:
            captions[sentence["video_id"]].append(sentence["caption"].strip())
        splits = [(video["video_id"], SPLIT_NAMES[video["split"]]) for video in content["videos"]]
        return [Clip(name, name, split, tuple(captions[name])) for name, split in splits]
