"""Reference captions for `posvc score`, from any file or folder that a dataset may have."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from posvc.datasets import msrvtt, msvd, youtube
from posvc.datasets.annotations import SPLIT_NAMES, Annotations, locate, segment_id
from posvc.datasets.fields import USUAL, Fields
from posvc.datasets.records import CaptionFile
from posvc.datasets.table import metadata_files, read_table
from posvc.datasets.videos import name_videos, plain_path, short_name, without_suffix
from posvc.errors import PosvcError

SPAN = re.compile(r"(.+)#t=(\d+\.\d+),(\d+\.\d+)")  # a span's name, written as a media fragment
_NUMBERED = re.compile(r"vid(?:eo)?(\d+)")
_Names = Mapping[str, str]
Stretch = tuple[str, float | None, float | None]  # a clip's video, start and end
_PUBLISHED = (
    (msvd.LAYOUTS, msvd.read_msvd),
    (msrvtt.LAYOUTS, msrvtt.read_msrvtt),
    (youtube.ACTIVITYNET, youtube.read_activitynet),
    (youtube.YOUCOOK2, youtube.read_youcook2),
    (youtube.VATEX, youtube.read_vatex),
)


class References:
    """Captions by clip, and the other names under which this field's result files list a clip."""

    def __init__(
        self,
        captions: Mapping[str, Sequence[str]],
        vid_numbers: _Names,
        splits: _Names,
        stretches: Mapping[str, Stretch] | None = None,
    ) -> None:
        self.captions, self.splits, self.stretches = captions, splits, stretches or {}
        short = Counter(map(short_name, captions))
        names = {short_name(clip): clip for clip in captions if short[short_name(clip)] == 1}
        pairs = [*vid_numbers.items(), *((vid, name) for name, vid in vid_numbers.items())]
        self.aliases = dict(pairs)
        names.update({other: clip for clip, other in pairs if clip in captions})
        names.update({clip: clip for clip in captions})
        numbers = {m[1]: clip for name, clip in names.items() if (m := _NUMBERED.fullmatch(name))}
        self._names = numbers | names

    def resolve(self, name: str) -> str:
        """The clip that `name` means: 7010 and clips/video7010.mp4 both mean video7010."""
        if name not in self._names and (span := SPAN.fullmatch(name)):
            segment = segment_id(without_suffix(span[1]), float(span[2]), float(span[3]))
            clips = map(self.resolve, (segment, span[1]))
            return next((clip for clip in clips if clip in self.captions), name)
        path = plain_path(name)
        for spelling in (name, path, without_suffix(name), without_suffix(path)):
            if spelling in self._names:
                return self._names[spelling]
        ending = path
        while ending := ending.partition("/")[2]:  # References name a video from some folder on.
            if known := [s for s in (ending, without_suffix(ending)) if s in self.captions]:
                return known[0]
        clip = self._names.get(short := short_name(name))
        if clip is not None and ("/" not in clip or without_suffix(path).endswith(f"/{clip}")):
            return clip
        number = _NUMBERED.fullmatch(short)
        return number[1] if number and number[1] in self.captions else name


def read_references(path: Path, fields: Fields = USUAL) -> References:
    """Clips get the ids and the splits that the workflow gives them, but for a hashed split."""
    for layouts, read in _PUBLISHED:
        if path.is_dir() and (files := locate(path, layouts)):
            return _of_dataset(read(path, fields), files[0].parent)
        if (path.name,) in layouts:  # a whole dataset, unless the file only borrows its name
            with suppress(PosvcError):
                return _of_dataset(read(path, fields), path.parent)
    if metadata_files(path):
        return _of_dataset(read_table(path, fields), path)
    if path.is_dir():
        raise PosvcError(
            f"{path} holds no whole annotations of a dataset that posvc knows. Name the file with "
            "the reference captions."
        )
    records = CaptionFile(path, fields).sound_records()
    videos, splits = name_videos(record.id for record in records), dict[str, str]()
    captions: defaultdict[str, list[str]] = defaultdict(list)
    stretches: dict[str, Stretch] = {}
    for record in records:
        clip = record.clip(video := videos.get(record.id, [record.id])[0])
        start, end = record.about.get("times") or (None, None)
        stretches[clip] = video, start, end
        captions[clip] += record.captions
        split = str(record.about.get("split") or splits.get(clip, "")).lower()
        splits[clip] = SPLIT_NAMES.get(split, split)
    numbers = msvd.vid_numbers(path.parent) or msvd.numbers_by_order(captions)
    return References(dict(captions), numbers, splits if any(splits.values()) else {}, stretches)


def _of_dataset(annotations: Annotations, folder: Path) -> References:
    clips = [clip for clip in annotations.clips if clip.captions]
    captions = {clip.id: clip.captions for clip in clips}
    splits = {clip.id: clip.split for clip in clips if annotations.split_by != "posvc"}
    numbers = msvd.vid_numbers(folder) or msvd.numbers_by_order(captions)
    return References(captions, numbers, splits, {c.id: (c.video, c.start, c.end) for c in clips})
