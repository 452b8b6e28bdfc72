"""The two files that `posvc score` reads: reference captions, and predictions."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from posvc.datasets import activitynet, msrvtt, msvd
from posvc.datasets.annotations import expecting, locate, parse_json, read_text, segment_id
from posvc.datasets.caption_files import Fields, is_json, json_captions, read_captions
from posvc.datasets.clips import Clip
from posvc.datasets.rows import find_header
from posvc.datasets.table import read_table
from posvc.datasets.videos import name_videos, plain_path, without_suffix
from posvc.errors import PosvcError

_NUMBERED = re.compile(r"vid(?:eo)?(\d+)")
_SEGMENT_COLUMNS = {"video", "caption", "start", "end"}
_OWN_KEYS = {"video", "caption", "pos", "score"}  # of a line of `posvc caption --json`
_SPAN = re.compile(r"(.+)#t=(\d+\.\d+),(\d+\.\d+)")  # a span's name, written as a media fragment


class References:
    """Captions by clip, and the other names under which this field's result files list a clip."""

    def __init__(
        self, captions: Mapping[str, Sequence[str]], vid_numbers: Mapping[str, str]
    ) -> None:
        self.captions = captions
        short = Counter(map(_short, captions))
        names = {_short(clip): clip for clip in captions if short[_short(clip)] == 1}
        pairs = [*vid_numbers.items(), *((vid, name) for name, vid in vid_numbers.items())]
        names.update({other: clip for clip, other in pairs if clip in captions})
        names.update({clip: clip for clip in captions})
        numbers = {m[1]: clip for name, clip in names.items() if (m := _NUMBERED.fullmatch(name))}
        self._names = numbers | names

    def resolve(self, name: str) -> str:
        """The clip that `name` means: 7010 and clips/video7010.mp4 both mean video7010."""
        if name not in self._names and (span := _SPAN.fullmatch(name)):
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
        clip = self._names.get(short := _short(name))
        if clip is not None and ("/" not in clip or without_suffix(path).endswith(f"/{clip}")):
            return clip
        number = _NUMBERED.fullmatch(short)
        return number[1] if number and number[1] in self.captions else name


def read_references(path: Path, fields: Fields | None = None) -> References:
    if path.is_dir():
        return _read_folder(path)
    captions = _read_file(path, fields or Fields())
    return References(captions, msvd.vid_numbers(path.parent) or msvd.numbers_by_order(captions))


def read_predictions(path: Path, fields: Fields | None = None) -> list[tuple[str, str]]:
    """Each id, as text, with its caption."""
    if own := _own_lines(path, fields or Fields()):
        return own
    captions = read_captions(path, fields)
    if not captions:
        raise PosvcError(f"{path} holds no captions to score. Check that its split has clips.")
    return [(clip, caption) for clip, written in captions.items() for caption in written]


def _own_lines(path: Path, fields: Fields) -> list[tuple[str, str]]:
    """If `posvc caption --json` wrote the file, the best caption of each video or span."""
    text = read_text(path)
    if fields.id or fields.caption or not is_json(path, text):
        return []
    content = parse_json(path, text)
    lines = content if isinstance(content, list) else [content]
    if not all(isinstance(line, dict) and line.keys() >= _OWN_KEYS for line in lines):
        return []
    with expecting(path, "what `posvc caption --json` writes"):
        best = [line for line in lines if line.get("rank", 1) == 1]
        return [(_line_name(line), line["caption"].strip()) for line in best]


def _line_name(line: Mapping[str, Any]) -> str:
    span = f"#t={float(line['start'])},{float(line['end'])}" if "start" in line else ""
    return f"{line['video']}{span}"


def _read_folder(folder: Path) -> References:
    for layouts, read in (
        (msvd.LAYOUTS, msvd.read_msvd),
        (msrvtt.LAYOUTS, msrvtt.read_msrvtt),
        (activitynet.LAYOUTS, activitynet.read_activitynet),
    ):
        if files := locate(folder, layouts):
            captions = _by_id(read(folder).clips)
            numbers = msvd.vid_numbers(files[0].parent) or msvd.numbers_by_order(captions)
            return References(captions, numbers)
    raise PosvcError(
        f"{folder} holds no whole annotations of MSVD, MSR-VTT or ActivityNet Captions. Name the "
        "file with the reference captions."
    )


def _read_file(path: Path, fields: Fields) -> Mapping[str, Sequence[str]]:
    """Segments get the ids that the workflow gives them."""
    text = read_text(path)
    if is_json(path, text):
        content = parse_json(path, text)
        if activitynet.has_segments(content):
            return _by_id(activitynet.read_segments(path, content, "test").clips)
        return _by_video(json_captions(path, content, fields))
    has_segments = find_header(io.StringIO(text), _SEGMENT_COLUMNS.issubset)
    if has_segments and not (fields.id or fields.caption):
        return _by_id(read_table(path))
    return _by_video(read_captions(path, fields))


def _by_video(captions: Mapping[str, list[str]]) -> dict[str, list[str]]:
    names = name_videos(captions)
    joined: defaultdict[str, list[str]] = defaultdict(list)
    for written, sentences in captions.items():
        joined[names[written][0] if written in names else written] += sentences
    return dict(joined)


def _by_id(clips: Iterable[Clip]) -> dict[str, Sequence[str]]:
    return {clip.id: clip.captions for clip in clips}


def _short(name: str) -> str:
    return without_suffix(plain_path(name)).rpartition("/")[2]
