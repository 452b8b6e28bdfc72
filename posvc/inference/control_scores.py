"""From the captions that answer a request to a row of the control table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np
from nltk.metrics import edit_distance

from posvc.inference.control_results import ControlRow, EditedCaption, RowKind
from posvc.inference.edits import EDITS, kept_share
from posvc.inference.writer import Sentence
from posvc.metrics.cider import CiderD
from posvc.text.tagged import TaggedCaption
from posvc.text.taggers import Tagger

SHUFFLES = 5


class Scorer:
    """Judges lists of captions that hold one caption for each clip of `references`, in order."""

    def __init__(self, judge: Tagger, references: Mapping[str, Sequence[Sequence[str]]]) -> None:
        self._judge, self._clips, self._cider = judge, list(references), CiderD(references)
        self._judged: dict[tuple[str, ...], TaggedCaption] = {}

    def plain_row(
        self, name: str, kind: RowKind, strict: bool, captions: Sequence[Sentence]
    ) -> ControlRow:
        """For captions of which no tags were asked."""
        cider, shuffled = self.cider(captions), self._shuffled_cider(captions)
        return ControlRow(name, kind, strict, None, None, cider, shuffled, distinct_share(captions))

    def row(
        self, name: str, kind: RowKind, strict: bool, captions: Sequence[Sentence]
    ) -> ControlRow:
        distances = [
            edit_distance(found.coarse, caption.pos)
            for found, caption in zip(self._tag(captions), captions, strict=True)
        ]
        exact, distance = distances.count(0) / len(distances), fmean(distances)
        return replace(self.plain_row(name, kind, strict, captions), exact=exact, distance=distance)

    def edit_row(
        self, name: str, strict: bool, unasked: Sequence[Sentence], captions: Sequence[Sentence]
    ) -> ControlRow:
        """Only an edit that took can keep the meaning, or ignoring it would score best."""
        took = [all(map(e.took, e.positions)) for e in self.edited(name, unasked, captions)]
        pairs = zip(took, self._tag(unasked), self._tag(captions), strict=True)
        kept = _mean(kept_share(before, after) for placed, before, after in pairs if placed)
        return replace(self.row(name, "edit", strict, captions), placed=fmean(took), kept=kept)

    def edited(
        self, name: str, unasked: Sequence[Sentence], captions: Sequence[Sentence]
    ) -> list[EditedCaption]:
        """With no `name`, the unasked captions themselves."""
        edited = []
        for before, after, found in zip(unasked, captions, self._tag(captions), strict=True):
            positions = EDITS[name](before.pos).positions if name else ()
            edited.append(
                EditedCaption(name, [*after.words], [*after.pos], [*found.coarse], [*positions])
            )
        return edited

    def cider(self, captions: Sequence[Sentence], clips: Sequence[str] = ()) -> float:
        return float(self._cider.score(clips or self._clips, [c.words for c in captions]).mean())

    def _shuffled_cider(self, captions: Sequence[Sentence]) -> float:
        """As if each clip had been given another's features, for a few seeded ways to do so."""
        order = np.random.default_rng(0).permutation(len(captions))
        ordered, clips = [captions[i] for i in order], [self._clips[i] for i in order]
        shifts = range(1, min(SHUFFLES + 1, max(len(clips), 2)))
        return fmean(self.cider(ordered, clips[shift:] + clips[:shift]) for shift in shifts)

    def _tag(self, captions: Sequence[Sentence]) -> list[TaggedCaption]:
        new = self._judge.tag({caption.words for caption in captions} - self._judged.keys())
        self._judged |= {found.words: found for found in new}
        return [self._judged[caption.words] for caption in captions]


def mean_row(rows: Sequence[ControlRow]) -> ControlRow:
    """The first row, with the mean figures of all."""
    return replace(
        rows[0],
        exact=_mean(row.exact for row in rows),
        distance=_mean(row.distance for row in rows),
        cider=fmean(row.cider for row in rows),
        shuffled_cider=fmean(row.shuffled_cider for row in rows),
        diversity=fmean(row.diversity for row in rows),
    )


def distinct_share(captions: Sequence[Sentence]) -> float:
    return len({caption.words for caption in captions}) / len(captions)


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
