"""What predictions must meet to be scored: one sound caption a clip, and a whole split."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from posvc.datasets.annotations import WORD, has_words, too_long
from posvc.errors import PosvcError, printable

Pairs = Sequence[tuple[str, str]]  # a clip and its caption

_CONTROL = re.compile(r"(?!\s)[\x00-\x1f\x7f-\x9f]")
_MOST_PAIRS = 25_000  # METEOR takes seconds for these, and many minutes for a million


def check_predictions(
    predicted: Pairs, references: Mapping[str, Sequence[str]], file: Path, source: Path | str
) -> None:
    """`source` is what the references came from."""
    if not predicted:
        raise PosvcError(f"{file} holds no captions to score. Check that its split has clips.")
    if unknown := [c for c, _ in predicted if not any(map(has_words, references.get(c, ())))]:
        raise PosvcError(
            f"{source} has no captions for {len(unknown):,} of the {len(predicted):,} ids in "
            f"{file}, such as '{unknown[0][:100]}'. Its own ids look like "
            f"'{next(iter(references), '')}'. Check that both are of the same dataset and split."
        )
    clip, count = Counter(clip for clip, _ in predicted).most_common(1)[0]
    if count > 1:
        raise PosvcError(f"{file} has several captions for '{clip}'. Keep one.")
    for clip, caption in predicted:
        for where, captions in (file, [caption]), (source, references[clip]):
            if problem := next(filter(None, map(too_long, captions)), None):
                raise PosvcError(f"{where}: a caption of '{clip}' {problem}")
        if any(_equal_pairs(caption, other) > _MOST_PAIRS for other in references[clip]):
            raise PosvcError(
                f"{file}: the caption of '{clip}' and one of its references repeat the same words "
                f"so often that over {_MOST_PAIRS:,} pairs match, which METEOR cannot align. "
                "Shorten it."
            )
        if found := _CONTROL.search(caption):  # It would spoil a word.
            raise PosvcError(
                f"{file}: the caption of '{clip}' has the control character "
                f"U+{ord(found[0]):04X}, as colour codes do. Remove it."
            )


def _equal_pairs(one: str, other: str) -> int:
    if len(one) * len(other) <= _MOST_PAIRS:
        return 0
    ours, theirs = (Counter(WORD.findall(text.lower())) for text in (one, other))
    return sum(count * theirs[word] for word, count in ours.items())


def check_coverage(
    file: Path, predicted: Collection[str], clips: Sequence[str], split: str, option: str | None
) -> None:
    """Part of a split is refused with the `option` that asks for it, or with none is warned of."""
    if missing := [clip for clip in clips if clip not in predicted]:
        lack = (
            f"{file} has no caption for {len(missing):,} of the {len(clips):,} {split} clips, such "
            f"as '{missing[0]}'. Scores of the others do not compare with the whole split's."
        )
        if option:
            raise PosvcError(f"{lack} Caption them all, or ask for that score with {option}.")
        logging.getLogger(__name__).warning(printable(lack))
