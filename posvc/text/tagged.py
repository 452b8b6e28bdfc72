"""The file of every clip's captions, as words with their tags."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from sys import intern
from typing import NamedTuple

from posvc.files import read_versioned, write_versioned

_KIND, _VERSION = "tagged", 1


class TaggedCaption(NamedTuple):
    """One tag of each set per word, with no end marker."""

    words: tuple[str, ...]
    coarse: tuple[str, ...]
    universal: tuple[str, ...]


def write_tagged(path: Path, tagger: str, clips: Mapping[str, Sequence[TaggedCaption]]) -> None:
    stored = {
        clip: [[" ".join(part) for part in caption] for caption in captions]
        for clip, captions in clips.items()
    }
    write_versioned(path, _KIND, _VERSION, {"tagger": tagger, "clips": stored})


def read_tagged(path: Path) -> dict[str, list[TaggedCaption]]:
    return {
        clip: [TaggedCaption(*map(_split, caption)) for caption in captions]
        for clip, captions in read_versioned(path, _KIND, _VERSION)["clips"].items()
    }


def tagger_name(path: Path) -> str:
    return str(read_versioned(path, _KIND, _VERSION)["tagger"])


def _split(text: str) -> tuple[str, ...]:
    # MSR-VTT has six million words and tags, but few distinct ones.
    return tuple(map(intern, text.split()))
