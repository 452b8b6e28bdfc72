"""Naming splits, and choosing them by a stable hash."""

import hashlib
from collections.abc import Iterable

from posvc.datasets.clips import SPLITS, Clip, Split

SPLIT_NAMES: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validate": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}


def hashed_percentile(video: str) -> int:
    """0 to 99. It depends on nothing but the id, so adding a video moves no other."""
    return int.from_bytes(hashlib.sha256(video.encode()).digest()[:8]) % 100


def hashed_split(video: str) -> Split:
    percentile = hashed_percentile(video)
    return "train" if percentile < 80 else "val" if percentile < 90 else "test"


def split_sizes(clips: Iterable[Clip]) -> dict[Split, int]:
    sizes = dict.fromkeys(SPLITS, 0)
    for clip in clips:
        sizes[clip.split] += 1
    return sizes


def empty_splits(clips: Iterable[Clip]) -> str:
    """The names of the splits that have no clip, for a message."""
    return " or ".join(split for split, size in split_sizes(clips).items() if not size)
