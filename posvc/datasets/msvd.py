"""MSVD (Chen and Dolan, 2011), in the forms that people pass around."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from posvc.datasets.annotations import Annotations, files_of, read_text
from posvc.datasets.clips import SPLITS, Clip, Split
from posvc.datasets.fields import USUAL, Fields
from posvc.datasets.leaks import origins_by_name
from posvc.datasets.records import CaptionFile
from posvc.datasets.videos import without_suffix
from posvc.errors import PosvcError

DESCRIPTIONS = "AllVideoDescriptions.txt"
_SENTENCES = tuple(f"sents_{split}_lc_nopunc.txt" for split in SPLITS)
_JSON = tuple(f"msvd_{split}.json" for split in SPLITS)
_MLDS = ("training_label.json", "testing_label.json")
LAYOUTS = (_SENTENCES, ("video_corpus.csv",), (DESCRIPTIONS,), _JSON, _MLDS, _MLDS[:1])
_Names = Mapping[str, str]
_MAPPING = "youtube_mapping.txt"
_LISTS = tuple(f"{split}_list.txt" for split in SPLITS)

# vid1 to vid1970 are the clips' names in byte order.
_CLIPS = 1970
_LAST_NUMBERS = 1200, 1300
_LAST_NAMES = "bQJQGoJF7_k_145_153", "eyMYc-37Sk4_0_10"
_WITHOUT_VIDEO = Path(__file__).with_name("msvd_without_video.txt")  # in video_corpus.csv alone
_MEAN_SECONDS = 9.7
_NAME = re.compile(r"\S+_([0-9]{1,9})_([0-9]{1,9})")  # the YouTube id, the start and the end
_NUMBER = re.compile(r"vid([0-9]{1,9})")


def read_msvd(path: Path, fields: Fields = USUAL) -> Annotations:
    """Clips go by their YouTube names, or as vid1 to vid1970 where nothing gives those names."""
    files = _files(path)
    folder = files[0].parent
    numbers = vid_numbers(folder)
    names = {number: name for name, number in numbers.items()}
    if tuple(file.name for file in files) in (_SENTENCES, _JSON):
        clips = [
            Clip(name, name, split, tuple(captions))
            for split, file in zip(SPLITS, files, strict=True)
            for name, captions in _by_name([file], names, fields).items()
        ]
        notes = []
    else:
        captions = _by_name(files, names, fields)
        if not (splits := _listed_splits(folder, numbers)):
            absent = _without_video()
            splits = {n: _standard_split(files[0], n) for n in captions if n not in absent}
        clips = [Clip(n, n, split, tuple(captions.get(n, ()))) for n, split in splits.items()]
        outside = len(captions.keys() - splits.keys())
        notes = [f"Dropped clips that belong to no split: {outside:,}."] if outside else []
    seconds = {clip.video: _seconds(clip.video) for clip in clips}
    aliases = numbers or numbers_by_order(seconds)
    return Annotations(clips, seconds, aliases, notes, origins=origins_by_name(clips))


def vid_numbers(folder: Path) -> dict[str, str]:
    """YouTube name -> vidN, if the mapping lies in `folder`."""
    mapping = folder / _MAPPING
    lines = map(str.split, read_text(mapping).split("\n")) if mapping.exists() else ()
    return {words[0]: "".join(words[1:]) for words in lines if words}


def numbers_by_order(names: Iterable[str]) -> dict[str, str]:
    """YouTube name -> vidN, if `names` has all of MSVD's clips."""
    clips = sorted(set(filter(_NAME.fullmatch, names)) - _without_video())
    if len(clips) != _CLIPS or tuple(clips[last - 1] for last in _LAST_NUMBERS) != _LAST_NAMES:
        return {}
    return {name: f"vid{number}" for number, name in enumerate(clips, 1)}


def _files(path: Path) -> list[Path]:
    """The file that is named. If it holds one split, then those of the others lie beside it."""
    for names in (_SENTENCES, _JSON):
        if path.name in names and not path.is_dir():
            return [path.with_name(name) for name in names]
    return files_of(path, LAYOUTS, "msvd")


def _by_name(files: Iterable[Path], names: _Names, fields: Fields) -> dict[str, list[str]]:
    captions: defaultdict[str, list[str]] = defaultdict(list)
    for file in files:
        for written, _, _, sentences in CaptionFile(file, fields.alone()).sound_records(lax=True):
            clip = without_suffix(written)
            captions[names.get(clip, clip)] += sentences
    return captions


def _listed_splits(folder: Path, numbers: _Names) -> dict[str, Split]:
    if all((folder / name).is_file() for name in _LISTS):
        lists = zip(SPLITS, _LISTS, strict=True)
        return {name: split for split, file in lists for name in read_text(folder / file).split()}
    return {name: _standard_split(folder / _MAPPING, number) for name, number in numbers.items()}


def _standard_split(path: Path, clip: str) -> Split:
    if number := _NUMBER.fullmatch(clip):
        return SPLITS[sum(int(number[1]) > last for last in _LAST_NUMBERS)]
    if _NAME.fullmatch(clip):
        return SPLITS[sum(clip > last for last in _LAST_NAMES)]
    raise PosvcError(
        f"{path} names the clip '{clip[:100]}', but MSVD's are named like {_LAST_NAMES[0]} or "
        "vid1200. Mend that name, or use format: table for clips of your own."
    )


def _without_video() -> set[str]:
    return set(read_text(_WITHOUT_VIDEO).split())


def _seconds(clip: str) -> float:
    times = _NAME.fullmatch(clip)
    return max(int(times[2]) - int(times[1]), 0) if times else _MEAN_SECONDS
