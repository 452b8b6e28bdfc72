"""The stored outcome of a control evaluation."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from posvc.files import read_versioned, write_versioned

_KIND, _VERSION = "control", 2

# In the table's order. "left out" scores the references whose templates "reference" asks for.
RowKind = Literal["unasked", "reference", "left out", "template", "templates", "edit"]


@dataclass(frozen=True)
class ControlRow:
    """One request, put to every clip. The "templates" row sums up the "template" rows."""

    request: str
    kind: RowKind
    strict: bool
    exact: float | None  # the share of captions whose tags, by the judge, are the requested ones
    distance: float | None  # mean edit distance between the two, in tags
    cider: float  # on pycocoevalcap's scale
    shuffled_cider: float  # against other clips' references
    diversity: float  # the share of distinct captions: among clips, or one clip's "templates"
    # Only some kinds of row have these.
    placed: float | None = None  # the share of captions with an edit's tags at its positions
    kept: float | None = None  # in those, the share of the unasked caption's content words
    clips: int | None = None  # those that have a reference to leave out


@dataclass(frozen=True)
class EditedCaption:
    """A caption of GFN's Figure 6."""

    edit: str  # empty for the unasked caption, from which the edits start
    words: list[str]
    asked: list[str]  # the template
    judged: list[str]  # the words' tags
    positions: list[int]  # of the tags that the edit set, from 0

    def took(self, position: int) -> bool:
        written = position < min(len(self.judged), len(self.asked))
        return written and self.judged[position] == self.asked[position]


@dataclass(frozen=True)
class ControlResults:
    judge: str
    split: str
    clips: int
    unasked_cider: float
    rows: tuple[ControlRow, ...]
    edited: dict[str, list[EditedCaption]]  # by clip, not strict


def write_control(path: Path, results: ControlResults) -> None:
    write_versioned(path, _KIND, _VERSION, vars(results))


def read_control(path: Path) -> ControlResults:
    stored = read_versioned(path, _KIND, _VERSION)
    rows = tuple(ControlRow(**row) for row in stored["rows"])
    edited = {
        clip: [EditedCaption(**caption) for caption in captions]
        for clip, captions in stored["edited"].items()
    }
    return ControlResults(
        stored["judge"], stored["split"], stored["clips"], stored["unasked_cider"], rows, edited
    )
