"""The stored outcome of a control evaluation."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from posvc.files import read_versioned, write_versioned

_KIND, _VERSION = "control", 1


@dataclass(frozen=True)
class ControlRow:
    """One request, put to every clip. The "templates" row sums up the "template" rows."""

    request: str
    kind: Literal["template", "templates", "edit"]
    strict: bool
    exact: float  # the share of captions whose tags, by the judge, are the requested ones
    distance: float  # mean edit distance between the two, in tags
    cider: float  # on pycocoevalcap's scale
    shuffled_cider: float  # against other clips' references
    diversity: float  # the share of distinct captions: among clips, or one clip's "templates"


@dataclass(frozen=True)
class ControlResults:
    judge: str
    split: str
    clips: int
    unasked_cider: float
    rows: tuple[ControlRow, ...]


def write_control(path: Path, results: ControlResults) -> None:
    write_versioned(path, _KIND, _VERSION, vars(results))


def read_control(path: Path) -> ControlResults:
    stored = read_versioned(path, _KIND, _VERSION)
    rows = tuple(ControlRow(**row) for row in stored["rows"])
    return ControlResults(
        stored["judge"], stored["split"], stored["clips"], stored["unasked_cider"], rows
    )
