"""What a model did at each word, as its family describes it: ASGN's Figures 4 and 5, for one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from posvc.models.family import Signal


@dataclass(frozen=True)
class Heatmap:
    """One row a word. `shades` are `values` scaled to [0, 1]."""

    title: str
    about: str
    columns: Sequence[str]
    values: list[list[float]]
    shades: list[list[float]]


@dataclass(frozen=True)
class WordPictures:
    words: Sequence[str]
    real_tags: Sequence[str]  # a tagger's, of the whole caption; empty if none has read it
    heatmaps: list[Heatmap]


def word_pictures(trace: Mapping[str, Any]) -> WordPictures:
    """`trace` is one clip's entry in a traces file, which describes its own signals."""
    signals = [Signal(**described) for described in trace["signals"]]
    heatmaps = [_heatmap(signal, trace) for signal in signals if trace.get(signal.name)]
    return WordPictures(trace["words"], trace.get("real_tags", ()), heatmaps)


def _heatmap(signal: Signal, trace: Mapping[str, Any]) -> Heatmap:
    values = np.array(trace[signal.name], dtype=float).reshape(len(trace["words"]), -1)
    if signal.over == "steps" and values.any():
        values = values[:, : np.flatnonzero(values.any(axis=0))[-1] + 1]  # the rest is padding
    numbered = [str(column + 1) for column in range(values.shape[1])]
    columns = {"word": [""], "tags": trace["tag_names"] or numbered}.get(signal.over, numbered)
    shades = (values / (signal.top or values.max() or 1)).clip(0, 1).round(2)
    return Heatmap(signal.title, signal.about, columns, values.tolist(), shades.tolist())
