"""MSVD (Chen and Dolan, 2011), as Microsoft's CSV file or as Venugopalan et al.'s text files."""

import csv
import io
from collections import defaultdict
from pathlib import Path

from posvc.datasets.annotations import expecting, read_text, require
from posvc.datasets.clips import SPLITS, Clip, Split

CORPUS = "video_corpus.csv"
MAPPING = "youtube_mapping.txt"
SENTENCES = tuple(f"sents_{split}_lc_nopunc.txt" for split in SPLITS)
_LISTS = tuple(f"{split}_list.txt" for split in SPLITS)
_ORIGIN = "the MSVD files of Venugopalan et al.'s S2VT"
_LAST_TRAIN, _LAST_VAL = 1200, 1300


def read_msvd(path: Path) -> list[Clip]:
    """Read the file named, or from a folder the sentence files if it has them, else the CSV file.

    Clips go by their YouTube names, or as vid1 to vid1970 where nothing gives those names.
    """
    folder = _folder(path)
    if path.is_dir() and (path / CORPUS).is_file() and not _has(path, SENTENCES):
        path = path / CORPUS
    if path.suffix.lower() == ".csv":
        captions = read_microsoft_csv(path)
        return [
            Clip(name, name, split, tuple(captions.get(name, ())))
            for name, split in _splits_by_name(folder).items()
        ]
    names = {number: name for name, number in vid_numbers(folder).items()}
    files = require(folder, SENTENCES, f"{_ORIGIN} (or {CORPUS} from Microsoft), with {MAPPING}")
    return [
        Clip(names.get(number, number), names.get(number, number), split, tuple(sentences))
        for split, file in zip(SPLITS, files, strict=True)
        for number, sentences in read_sentences(file).items()
    ]


def vid_numbers(path: Path) -> dict[str, str]:
    """YouTube name -> vidN, if the mapping lies in or beside `path`."""
    mapping = _folder(path) / MAPPING
    return dict(_read_pairs(mapping)) if mapping.exists() else {}


def read_sentences(path: Path) -> dict[str, list[str]]:
    captions = defaultdict(list)
    for clip, sentence in _read_pairs(path):
        captions[clip].append(sentence)
    return dict(captions)


def read_microsoft_csv(path: Path) -> dict[str, list[str]]:
    """The English captions, verified or not: the verified ones alone would lose 60 clips."""
    captions = defaultdict(list)
    with expecting(path, f"Microsoft's {CORPUS}"):
        for row in csv.DictReader(io.StringIO(read_text(path))):
            if row["Language"] == "English":
                name = f"{row['VideoID']}_{row['Start']}_{row['End']}"
                captions[name].append(" ".join(row["Description"].split()))
    return dict(captions)


def _splits_by_name(folder: Path) -> dict[str, Split]:
    if _has(folder, _LISTS):
        lists = zip(SPLITS, _LISTS, strict=True)
        return {name: split for split, file in lists for name in read_text(folder / file).split()}
    (mapping,) = require(folder, [MAPPING], _ORIGIN)
    with expecting(mapping, "a list of names with their vidN"):
        return {name: _standard_split(number) for name, number in vid_numbers(folder).items()}


def _standard_split(vid: str) -> Split:
    number = int(vid.removeprefix("vid"))
    return "train" if number <= _LAST_TRAIN else "val" if number <= _LAST_VAL else "test"


def _read_pairs(path: Path) -> list[tuple[str, str]]:
    """Each line's first word, and the rest of it."""
    lines = (line.split(maxsplit=1) for line in read_text(path).split("\n"))
    return [(parts[0], "".join(parts[1:]).strip()) for parts in lines if parts]


def _folder(path: Path) -> Path:
    return path.parent if path.suffix.lower() in (".csv", ".txt") else path


def _has(folder: Path, names: tuple[str, ...]) -> bool:
    return all((folder / name).is_file() for name in names)
