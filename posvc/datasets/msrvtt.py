"""MSR-VTT (Xu et al., 2016), as released or in the forms that other projects gave it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from posvc.datasets.annotations import SPLIT_NAMES, Annotations, expecting, files_of
from posvc.datasets.clips import SPLITS, Clip, Origin, Split
from posvc.datasets.fields import USUAL, Fields
from posvc.datasets.records import CaptionFile
from posvc.datasets.videos import without_suffix
from posvc.errors import PosvcError

COCO_FILE = "MSR_VTT.json"
LAYOUTS = (
    ("videodatainfo.json",),
    ("train_val_videodatainfo.json", "test_videodatainfo.json"),
    ("MSRVTT_data.json",),
    (COCO_FILE,),
)
_LAST_NUMBERS = 6512, 7009  # of the official train and val splits
_MEAN_SECONDS = 15.0
_LONGEST_SECONDS = 3600
_NAME = re.compile(r"(?:video)?([0-9]{1,9})")

_Listed = tuple[str, Split | None, tuple[str, ...], Origin | None]  # with its captions


def read_msrvtt(path: Path, fields: Fields = USUAL) -> Annotations:
    """A file's own splits hold, unless it has none or marks every video alike."""
    files = files_of(path, LAYOUTS, "msrvtt")
    listed = [video for file in files for video in _read_file(file, fields)]
    has_splits = len({split for _, split, _, _ in listed}) > 1
    clips = [
        Clip(name, name, split if split and has_splits else _official_split(path, name), captions)
        for name, split, captions, _ in listed
    ]
    seconds = {name: cut[2] - cut[1] if cut else _MEAN_SECONDS for name, _, _, cut in listed}
    return Annotations(clips, seconds, origins={name: cut for name, _, _, cut in listed if cut})


def _read_file(path: Path, fields: Fields) -> Iterator[_Listed]:
    """The release's times are those of the source. The distributed videos are already cut."""
    file = CaptionFile(path, fields.alone())
    content, captions = file.content, defaultdict(list)
    if isinstance(content, dict) and "videos" in content and "annotations" not in content:
        with expecting(path, "an MSR-VTT annotation file"):
            for sentence in content["sentences"]:
                captions[str(sentence["video_id"])].append(sentence["caption"].strip())
            for video in content["videos"]:
                name = str(video["video_id"])
                split = SPLIT_NAMES[video["split"].lower()] if "split" in video else None
                yield name, split, tuple(captions[name]), _origin(video)
        return
    for written, _, _, sentences in file.sound_records(lax=True):
        name = without_suffix(written)
        yield f"video{name}" if name.isdigit() else name, None, tuple(sentences), None


def _origin(video: dict[str, Any]) -> Origin | None:
    start, end = (video.get(key, "") for key in ("start time", "end time"))
    timed = isinstance(start, int | float) and isinstance(end, int | float)
    if not (timed and 0 < end - start < _LONGEST_SECONDS):
        return None
    return str(video.get("url", video["video_id"])), float(start), float(end)


def _official_split(path: Path, name: str) -> Split:
    if number := _NAME.fullmatch(name):
        return SPLITS[sum(int(number[1]) > last for last in _LAST_NUMBERS)]
    raise PosvcError(
        f"{path} gives no splits, and '{name[:100]}' is not named like MSR-VTT's video0 to "
        "video9999. Mend that name, or use format: table for clips of your own."
    )
