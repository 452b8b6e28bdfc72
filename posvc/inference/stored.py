"""The files of traces and of tag accuracy. Reading needs no torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from posvc.files import read_versioned, write_versioned

_TRACES, _TAG_ACCURACY = ("traces", 2), ("tag-accuracy", 2)


def write_traces(path: Path, by_clip: Mapping[str, object]) -> None:
    write_versioned(path, *_TRACES, {"clips": by_clip})


def read_traces(path: Path) -> dict[str, Any]:
    return dict(read_versioned(path, *_TRACES)["clips"])


def write_tag_accuracy(path: Path, figures: Mapping[str, object]) -> None:
    write_versioned(path, *_TAG_ACCURACY, figures)


def read_tag_accuracy(path: Path) -> dict[str, Any]:
    return read_versioned(path, *_TAG_ACCURACY)
