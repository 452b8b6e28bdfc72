"""Reference captions from COCO's format or a dataset's own annotations, told apart by content."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from posvc.datasets import activitynet, msrvtt, msvd
from posvc.datasets.annotations import expecting, read_json, read_text
from posvc.datasets.clips import Clip
from posvc.datasets.table import read_table
from posvc.datasets.videos import without_suffix
from posvc.errors import PosvcError

Captions = Mapping[str, Sequence[str]]

_NUMBERED = re.compile(r"vid(?:eo)?(\d+)")


class References:
    """Captions by clip, and the other names under which this field's result files list a clip."""

    def __init__(self, captions: Captions, vid_numbers: Mapping[str, str]) -> None:
        self.captions = captions
        pairs = [*vid_numbers.items(), *((vid, name) for name, vid in vid_numbers.items())]
        names = {other: clip for clip, other in pairs if clip in captions}
        names.update({clip: clip for clip in captions})
        numbers = {m[1]: clip for name, clip in names.items() if (m := _NUMBERED.fullmatch(name))}
        self._names = numbers | names

    def resolve(self, name: str) -> str:
        """The clip that `name` means: 7010 and video7010.mp4 both mean video7010."""
        stem = without_suffix(name)
        number = _NUMBERED.fullmatch(stem)
        if number and stem not in self._names and number[1] in self.captions:
            return number[1]
        return self._names.get(name, self._names.get(stem, name))


def read_references(path: Path) -> References:
    if path.is_dir():
        captions = _by_id(_read_folder(path))
    elif path.suffix.lower() == ".json":
        captions = _parse_json(path, read_json(path))
    elif (text := read_text(path)).startswith("VideoID,"):
        captions = msvd.read_microsoft_csv(path)
    elif re.match(r"vid\d+\s", text):
        captions = msvd.read_sentences(path)
    else:
        captions = _by_id(read_table(path))
    return References(captions, msvd.vid_numbers(path))


def _read_folder(folder: Path) -> list[Clip]:
    readers = {
        (msvd.CORPUS, *msvd.SENTENCES): msvd.read_msvd,
        (msrvtt.COMBINED, *msrvtt.RELEASED): msrvtt.read_msrvtt,
        activitynet.RELEASED: activitynet.read_activitynet,
    }
    for names, read in readers.items():
        if any((folder / name).is_file() for name in names):
            return read(folder)
    raise PosvcError(
        f"{folder} holds no annotations of MSVD, MSR-VTT or ActivityNet Captions. Name the file "
        "with the reference captions."
    )


def _parse_json(path: Path, content: Any) -> Captions:
    with expecting(path, "a COCO captions file, nor MSR-VTT's or ActivityNet's annotations"):
        if "annotations" in content:
            captions = defaultdict(list)
            for entry in content["annotations"]:
                captions[str(entry["image_id"])].append(entry["caption"].strip())
            return dict(captions)
        if "sentences" in content:
            return _by_id(msrvtt.msrvtt_clips(path, content))
        if "timestamps" not in next(iter(content.values()), ()):
            raise KeyError("annotations")
    return _by_id(activitynet.activitynet_clips(path, content, "test"))


def _by_id(clips: Iterable[Clip]) -> Captions:
    return {clip.id: clip.captions for clip in clips}
