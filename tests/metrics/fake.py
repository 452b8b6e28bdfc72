"""Scores for tests that should not need Java."""

import numpy as np

from posvc.metrics.scores import Scores
from posvc.metrics.scoring import word_statistics
from posvc.metrics.wording import with_wording


def fake_scores(predicted, references):
    """Real BLEU, ROUGE-L and CIDEr of split words. METEOR counts only words that are shared."""
    clips = tuple(sorted(predicted))
    ours, theirs = [predicted[clip] for clip in clips], [references[clip] for clip in clips]
    meteor = np.zeros((len(clips), 23))
    for row, candidate, (reference, *_) in zip(meteor, ours, theirs, strict=True):
        shared = len(set(candidate.split()) & set(reference.split()))
        row[:2] = len(candidate.split()), len(reference.split())
        row[[4, 5, 21, 22]] = shared
        row[20] = min(shared, 1)
    bleu, rouge, cider = word_statistics(ours, theirs)
    return with_wording(Scores(clips, bleu, meteor, rouge, cider), ours, theirs, ["a man"])
