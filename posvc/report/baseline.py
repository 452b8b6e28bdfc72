"""The floor for every model: one sentence, said of every clip without looking at it."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, pairwise
from math import log
from pathlib import Path
from statistics import fmean

from posvc.datasets.clips import Clip
from posvc.datasets.corpus import read_corpus
from posvc.files import write_text
from posvc.metrics.cider import CiderD
from posvc.metrics.scoring import score_file
from posvc.report.inputs import gallery_clips

SAMPLED_CLIPS, CANDIDATES = 500, 100  # so that a full dataset takes seconds

Words = tuple[str, ...]


def score_constant_sentence(
    corpus: Path, references: Path, captions: Path, scores: Path, out_of: int | None = None
) -> None:
    sentence = constant_sentence([clip for clip in read_corpus(corpus) if clip.split == "train"])
    results = [{"image_id": clip.id, "caption": sentence} for clip in read_corpus(references)]
    write_text(captions, json.dumps(results))
    score_file(captions, references, scores, (), corpus, out_of)


def constant_sentence(clips: Sequence[Clip]) -> str:
    """Of the clips' most ordinary captions, the one with the best mean CIDEr-D on those clips."""
    sample = gallery_clips(clips, SAMPLED_CLIPS)
    written = {_words(caption): caption for clip in sample for caption in clip.captions}
    references = {clip.id: list(map(_words, clip.captions)) for clip in sample}
    cider, ids = CiderD(references), list(references)
    candidates = _ordinary_first(references.values())[:CANDIDATES]
    best = max(candidates, key=lambda words: cider.score(ids, [words] * len(ids)).mean())
    return " ".join(written[best].split())


def _ordinary_first(clips: Collection[Sequence[Words]]) -> list[Words]:
    """By how many clips share a caption's pairs of words. Whole captions may never repeat."""
    by_clip = ({pair for words in said for pair in _pairs(words)} for said in clips)
    shared = Counter(chain.from_iterable(by_clip))
    captions = dict.fromkeys(words for said in clips for words in said)
    return sorted(captions, key=lambda words: -fmean(log(shared[pair]) for pair in _pairs(words)))


def _pairs(words: Words) -> Iterator[tuple[str, str]]:
    return pairwise(["", *words, ""])


def _words(caption: str) -> Words:
    return tuple(re.findall(r"\w+", caption.lower()))
