"""The file that holds a dataset's clips and captions for the jobs that follow."""

from collections.abc import Sequence
from pathlib import Path

from posvc.datasets.clips import Clip
from posvc.files import read_versioned, write_versioned

_KIND, _VERSION = "corpus", 1


def write_corpus(path: Path, clips: Sequence[Clip]) -> None:
    write_versioned(path, _KIND, _VERSION, {"clips": clips})


def read_corpus(path: Path) -> list[Clip]:
    stored = read_versioned(path, _KIND, _VERSION)["clips"]
    return [Clip(**{**clip, "captions": tuple(clip["captions"])}) for clip in stored]
