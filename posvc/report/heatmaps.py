"""What a model did at each word, as its family describes it: ASGN's Figures 4 and 5, for one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import isqrt
from typing import Any

import numpy as np

from posvc.inference.stored import read_traces
from posvc.models.family import Signal
from posvc.report.inputs import Run

TAG_MEANINGS = {
    "NOUN": "noun",
    "PROPN": "proper noun",
    "VERB": "verb",
    "AUX": "auxiliary verb",
    "ADJ": "adjective",
    "ADV": "adverb",
    "NUM": "number",
    "ART": "article",
    "DET": "determiner",
    "PRON": "pronoun",
    **dict.fromkeys(["PREP", "ADP"], "preposition"),
    **dict.fromkeys(["CONJ", "CCONJ"], "conjunction"),
    "SCONJ": "subordinating conjunction",
    **dict.fromkeys(["PRT", "PART"], "particle"),
    "INTJ": "interjection",
    "SYM": "symbol",
    "PUNCT": "punctuation",
    **dict.fromkeys(["UNK", "X"], "other"),
}


@dataclass(frozen=True)
class Heatmap:
    """`values` has a list for each word, with an entry for each of `rows`."""

    title: str
    about: str
    over: str
    rows: Sequence[str]
    values: list[list[float]]
    top: float  # the value of the full colour

    def shade(self, value: float) -> float:
        return round(min(1, max(0, value / self.top)), 2)

    @property
    def side(self) -> int:
        """Of the square map that the rows are the regions of, or 0 if they are not."""
        side = isqrt(len(self.rows))
        return side if self.over == "regions" and side**2 == len(self.rows) else 0


@dataclass(frozen=True)
class WordPictures:
    words: Sequence[str]
    tags: Sequence[str]  # the model's own, which may be more or fewer than the words
    real_tags: Sequence[str]  # a tagger's, of the whole caption; empty if none has read it
    heatmaps: list[Heatmap]

    @property
    def named_tags(self) -> set[str]:
        rows = (tag for each in self.heatmaps if each.over == "tags" for tag in each.rows)
        return {*self.tags, *self.real_tags, *rows}


def word_pictures(trace: Mapping[str, Any]) -> WordPictures:
    """`trace` is one clip's entry in a traces file, which describes its own signals."""
    signals = [Signal(**described) for described in trace["signals"]]
    heatmaps = [_heatmap(signal, trace) for signal in signals if trace.get(signal.name)]
    return WordPictures(trace["words"], trace["tags"], trace.get("real_tags", ()), heatmaps)


def traced_clips(runs: Iterable[Run]) -> dict[str, dict[str, WordPictures]]:
    """By clip, then by experiment."""
    clips: dict[str, dict[str, WordPictures]] = {}
    for run in runs:
        traces = read_traces(run.trace) if run.trace else {}
        for clip, trace in traces.items():
            if (pictures := word_pictures(trace)).heatmaps:
                clips.setdefault(clip, {})[run.experiment] = pictures
    return clips


def tag_meanings(tags: Iterable[str]) -> dict[str, str]:
    """The key to those tags that a page shows."""
    shown = set(tags)
    return {tag: meaning for tag, meaning in TAG_MEANINGS.items() if tag in shown}


def _heatmap(signal: Signal, trace: Mapping[str, Any]) -> Heatmap:
    values = np.array(trace[signal.name], dtype=float).reshape(len(trace["words"]), -1)
    if signal.over == "steps" and values.any():
        values = values[:, : np.flatnonzero(values.any(axis=0))[-1] + 1]  # the rest is padding
    numbered = [str(row + 1) for row in range(values.shape[1])]
    rows = {"word": [""], "tags": trace["tag_names"] or numbered}.get(signal.over, numbered)
    top = signal.top or float(values.max()) or 1
    return Heatmap(signal.title, signal.about, signal.over, rows, values.tolist(), top)
