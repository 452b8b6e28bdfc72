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
from posvc.metrics.custom import clip_values
from posvc.metrics.java import run_java, tool_file
from posvc.metrics.meteor import meteor_statistics
from posvc.metrics.scores import Floats, Scores, write_scores
from posvc.metrics.wording import with_wording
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
) -> None:
    """Score the clips that have a prediction, by the standard metrics and by `metrics`.

    `out_of` is the size of the split, where `corpus` holds only the clips that are present.
    """
    references = {clip.id: clip.captions for clip in read_corpus(corpus)}
    predicted = read_predictions(predictions)
    check_predictions(predicted, references, predictions, corpus)
    said = dict(predicted)
    scores = score_captions(said, references, metrics)
    clips = read_corpus(training) if training else []
    scores = with_wording(
        scores,
        [said[clip] for clip in scores.clips],
        [references[clip] for clip in scores.clips],
        (caption for clip in clips if clip.split == "train" for caption in clip.captions),
    )
    write_scores(output, replace(scores, unscored=(out_of or len(references)) - len(said)))


def score_captions(
    predicted: Mapping[str, str], references: CaptionsByClip, metrics: Sequence[CustomMetric] = ()
) -> Scores:
    clips = tuple(sorted(predicted))
    if len(clips) == 1:
        logging.getLogger(__name__).warning(
            "CIDEr is always 0 for a single clip, since it weighs words by how few clips have "
            "them. Score several clips together."
        )
    written = [references[clip] for clip in clips]
    captions = [predicted[clip] for clip in clips]
    custom = {metric.name: clip_values(metric, clips, captions, written) for metric in metrics}
    tokenised = iter(tokenize([*chain.from_iterable(written), *captions]))
    theirs = [list(islice(tokenised, len(texts))) for texts in written]
    ours = list(tokenised)
    with ThreadPoolExecutor(1) as pool:
        meteor = pool.submit(meteor_statistics, ours, theirs)
        bleu, rouge, cider = word_statistics(ours, theirs)
    return Scores(clips, bleu, np.array(meteor.result()), rouge, cider, custom)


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
