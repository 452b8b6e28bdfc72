"""`posvc score`: anyone's predictions against anyone's references."""

import logging
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from posvc.datasets.fields import USUAL, Fields
from posvc.datasets.matching import Pairs, check_coverage, check_predictions
from posvc.datasets.predictions import read_predictions
from posvc.datasets.references import SPAN, References, read_references
from posvc.errors import printable
from posvc.metrics.scoring import CaptionsByClip, score_captions


@dataclass(frozen=True)
class Matched:
    """Predictions beside their references, and how much of those they cover."""

    predicted: dict[str, str]
    references: CaptionsByClip
    clips: int
    out_of: int  # the clips of `splits`, or all where the references have none
    splits: list[str]

    def scores(self) -> dict[str, float]:
        """With pycocoevalcap's names and scale."""
        return score_captions(self.predicted, self.references).corpus


def match_predictions(
    predictions: Path,
    references: Path,
    prediction_fields: Fields = USUAL,
    reference_fields: Fields = USUAL,
    partial: bool = False,
) -> Matched:
    written = read_predictions(predictions, prediction_fields)
    known = _references_for(written, references, reference_fields)
    clips = Counter(resolved := [known.resolve(name) for name, _ in written])
    pairs, captions = [], dict(known.captions)
    for clip, (name, caption) in zip(resolved, written, strict=True):
        if clips[clip] > 1 and clip in captions and (span := SPAN.fullmatch(name)):
            clip, whole = f"{clip}#t={span[2]},{span[3]}", clip  # each against its whole video
            captions[clip] = captions[whole]
        pairs.append((clip, caption))
    check_predictions(pairs, captions, predictions, references)
    splits = sorted({known.splits[clip] for clip in clips if known.splits})
    covered = [[clip for clip, own in known.splits.items() if own == split] for split in splits]
    for split, members in zip(splits, covered, strict=True):
        check_coverage(predictions, clips, members, split, None if partial else "--partial")
    out_of = sum(map(len, covered)) or len(known.captions)
    return Matched(dict(pairs), captions, len(clips), out_of, splits)


def _references_for(written: Pairs, path: Path, fields: Fields) -> References:
    """Segments, unless the predictions are of whole videos."""

    def fit(known: References) -> bool:
        return any(known.resolve(name) in known.captions for name, _ in written)

    known = read_references(path, fields)
    if fit(known) or not fit(whole := read_references(path, fields.alone("split"))):
        return known
    if len(whole.captions) < len(known.captions):
        logging.getLogger(__name__).warning(
            f"{printable(str(path))} has segments, and the predictions are of whole videos. Each "
            "is scored against the captions of all its video's segments."
        )
    return whole
