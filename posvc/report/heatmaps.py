"""What a model did at each word: ASGN's Figures 4 and 5, and GFN's attention over time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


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
    heatmaps: list[Heatmap]


def word_pictures(trace: Mapping[str, Any]) -> WordPictures:
    """`trace` is one clip's entry in a traces file."""
    words, names = trace["words"], trace["tag_names"]
    heatmaps = []
    if probabilities := trace.get("tag_probabilities"):
        about = "The chance of each tag for this word, from 0 to 1."
        heatmaps.append(_heatmap("Tag probabilities", about, names, probabilities, top=1))
    if activations := trace.get("module_activations"):
        about = "What each tag's module passes on; the darkest is the caption's largest."
        heatmaps.append(_heatmap("Module activations", about, names, activations))
    if gate := trace.get("sentinel_gate"):
        about = "The share of the video that reaches this word."
        heatmaps.append(_heatmap("Sentinel gate", about, ["gate"], [[g] for g in gate], top=1))
    # A model with modules attends over space, which a row of cells would misrepresent.
    if trace.get("attention") and not activations:
        heatmaps.append(_attention_over_time(trace["attention"]))
    return WordPictures(words, heatmaps)


def _attention_over_time(attention: Sequence[Sequence[float]]) -> Heatmap:
    weights = np.array(attention)
    steps = int(np.flatnonzero(weights.any(axis=0))[-1]) + 1  # the rest is the batch's padding
    about = "From the clip's start to its end; the darkest is the caption's largest weight."
    columns = [str(step + 1) for step in range(steps)]
    return _heatmap("Attention over time", about, columns, weights[:, :steps].tolist())


def _heatmap(
    title: str,
    about: str,
    columns: Sequence[str],
    values: list[list[float]],
    top: float | None = None,
) -> Heatmap:
    shades = np.array(values) / (top or np.max(values) or 1)
    return Heatmap(title, about, columns, values, shades.round(2).tolist())
