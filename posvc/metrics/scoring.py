"""Scoring captions with pycocoevalcap."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
from pycocoevalcap.bleu.bleu_scorer import cook_refs, cook_test
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PUNCTUATIONS, STANFORD_CORENLP_3_4_1_JAR

from posvc.datasets.corpus import read_corpus
from posvc.datasets.matching import check_predictions
from posvc.datasets.predictions import read_predictions
from posvc.metrics.clip_vectors import read_clip_vectors
from posvc.metrics.custom import ScoredClip, clip_values
from posvc.metrics.java import run_java, tool_file
from posvc.metrics.learned import learned_values
from posvc.metrics.meteor import meteor_statistics
from posvc.metrics.scores import Floats, Scores, write_scores
from posvc.metrics.wording import with_wording
from posvc.settings.learned import LearnedMetric
from posvc.settings.tables import CustomMetric

_TOKENIZER = ("edu.stanford.nlp.process.PTBTokenizer", "-preserveLines", "-lowerCase")
_PUNCTUATION = frozenset(PUNCTUATIONS)

CaptionsByClip = Mapping[str, Sequence[str]]


def score_file(
    predictions: Path,
    corpus: Path,
    output: Path,
    metrics: Sequence[CustomMetric] = (),
    training: Path | None = None,
    out_of: int | None = None,
    videos: Mapping[str, Path] | None = None,
    learned: Sequence[LearnedMetric] = (),
    clip_vectors: Path | None = None,
) -> None:
    """Score the clips that have a prediction: by the standard metrics, `metrics` and `learned`.

    `out_of` is the size of the split, of which `corpus` may hold only the clips that are present.
    """
    clips = {clip.id: clip for clip in read_corpus(corpus)}
    references = {name: clip.captions for name, clip in clips.items()}
    predicted = read_predictions(predictions)
    check_predictions(predicted, references, predictions, corpus)
    ids, captions = zip(*sorted(predicted), strict=True)
    written = [references[name] for name in ids]

    paths = videos or {}
    scored = [
        ScoredClip(c.id, paths.get(c.video), c.start, c.end) for c in map(clips.__getitem__, ids)
    ]
    further = {metric.name: clip_values(metric, scored, captions, written) for metric in metrics}
    scores = score_captions(dict(predicted), references)
    seen = read_clip_vectors(clip_vectors) if clip_vectors else None
    further |= {each.name: learned_values(each, ids, captions, written, seen) for each in learned}
    scores = replace(scores, further=further, unscored=(out_of or len(clips)) - len(ids))

    trained_on = (
        [clip for clip in read_corpus(training) if clip.split == "train"] if training else []
    )
    taught = (caption for clip in trained_on for caption in clip.captions)
    write_scores(output, with_wording(scores, captions, written, taught))


def score_captions(predicted: Mapping[str, str], references: CaptionsByClip) -> Scores:
    """By pycocoevalcap's metrics alone."""
    clips = tuple(sorted(predicted))
    if len(clips) == 1:
        logging.getLogger(__name__).warning(
            "CIDEr is always 0 for a single clip, since it weighs words by how few clips have "
            "them. Score several clips together."
        )
    written = [references[clip] for clip in clips]
    captions = [predicted[clip] for clip in clips]
    tokenised = iter(tokenize([*chain.from_iterable(written), *captions]))
    theirs = [list(islice(tokenised, len(texts))) for texts in written]
    ours = list(tokenised)
    with ThreadPoolExecutor(1) as pool:
        meteor = pool.submit(meteor_statistics, ours, theirs)
        bleu, rouge, cider = word_statistics(ours, theirs)
    return Scores(clips, bleu, np.array(meteor.result()), rouge, cider)


def tokenize(captions: Sequence[str]) -> list[str]:
    """pycocoevalcap's tokenizer, through a pipe: its own wrapper writes into its install folder."""
    # A line break of any kind would hand every later caption to the wrong clip.
    lines = [" ".join(caption.split()) for caption in captions]
    answers = run_java(tool_file(f"tokenizer/{STANFORD_CORENLP_3_4_1_JAR}"), _TOKENIZER, lines)
    return [
        " ".join(word for word in answer.rstrip().split(" ") if word not in _PUNCTUATION)
        for answer in answers
    ]


def word_statistics(
    candidates: Sequence[str], references: Sequence[Sequence[str]]
) -> tuple[Floats, Floats, Floats]:
    """BLEU's counts, ROUGE-L and CIDEr for each tokenised candidate. They need no Java."""
    bleu = []
    for candidate, theirs in zip(candidates, references, strict=True):
        counts = cook_test(candidate, cook_refs(theirs), eff="closest")
        bleu.append([counts["testlen"], counts["reflen"], *counts["guess"], *counts["correct"]])
    truths = dict(enumerate(map(list, references)))
    results = {i: [candidate] for i, candidate in enumerate(candidates)}
    rouge, cider = (metric.compute_score(truths, results)[1] for metric in (Rouge(), Cider()))
    return np.array(bleu, dtype=np.float64), rouge, cider
