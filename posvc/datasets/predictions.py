"""Somebody else's captions for a dataset's clips, as the results file of an experiment."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from posvc.datasets.annotations import MOST_CAPTION_CHARACTERS, read_text, too_long
from posvc.datasets.caption_files import has_ids
from posvc.datasets.clips import Listing, Split
from posvc.datasets.references import References, read_predictions
from posvc.errors import PosvcError
from posvc.files import to_json, write_text

_FIRST_CELL = re.compile(r'\s*"?([^\s,;|:"]+)"?[\s,;|:]')
_CONTROL = re.compile(r"(?!\s)[\x00-\x1f\x7f-\x9f]")


def import_predictions(
    file: Path, listing: Listing, split: Split, clips: Sequence[str], output: Path
) -> None:
    """Write COCO results for `clips`, which are those of the split that are in use."""
    captions = captions_by_clip(file, listing, split)
    missing = [clip for clip in clips if clip not in captions]
    if len(missing) == len(clips):
        raise PosvcError(
            f"{file} has a caption for none of the {len(clips):,} {split} clips, such as "
            f"'{clips[0]}'. Check which split it is for."
        )
    if missing:
        logging.getLogger(__name__).warning(
            f"{file} has no caption for {len(missing):,} of the {len(clips):,} {split} clips, such "
            f"as '{missing[0]}'. It is scored on the others, so its scores do not compare with "
            "those of the whole split."
        )
    results = [{"image_id": clip, "caption": captions[clip]} for clip in clips if clip in captions]
    write_text(output, to_json(results))


def captions_by_clip(file: Path, listing: Listing, split: Split) -> dict[str, str]:
    """A file with ids may hold other splits too. One without has a line for each clip of this."""
    known = dict.fromkeys((clip for clips in listing.splits.values() for clip in clips), ())
    names, text = References(known, listing.aliases), read_text(file)
    if has_ids(file, text):
        pairs = [(names.resolve(name), caption) for name, caption in read_predictions(file)]
    else:
        clips = listing.splits[split]
        pairs = list(zip(clips, _lines(file, text, names, split, len(clips)), strict=True))
    _check(file, pairs, known, listing.splits[split][0])
    return {clip: " ".join(caption.split()) for clip, caption in pairs}


def _lines(file: Path, text: str, names: References, split: Split, count: int) -> list[str]:
    """Empty lines count only where they make up the number: a model may have said nothing."""
    lines = text.removesuffix("\n").split("\n")
    written = [line for line in lines if line.strip()]
    starts = {names.resolve(found[1]) for line in written if (found := _FIRST_CELL.match(line))}
    if len(starts & names.captions.keys()) > max(1, len(written) / 2):
        raise PosvcError(
            f"The lines of {file} begin with the names of clips, but it has no header. Add one, "
            "such as video,caption, or put a tab after each name."
        )
    for reading in (written, lines):
        if len(reading) == count:
            return reading
    raise PosvcError(
        f"{file} names no clips, so it needs one line for each of the {count:,} clips of the "
        f"{split} split, and nothing else. It has {len(written):,}. Check that it is for this "
        "dataset and split, or begin each line with its clip's name and a tab."
    )


def _check(
    file: Path, pairs: Sequence[tuple[str, str]], known: Collection[str], example: str
) -> None:
    if unknown := [clip for clip, _ in pairs if clip not in known]:
        raise PosvcError(
            f"{len(unknown):,} of the {len(pairs):,} ids in {file} are not this dataset's, such as "
            f"'{unknown[0][:100]}'. Its own look like '{example}'. Check that the file is for this "
            "dataset, or remove those captions."
        )
    clip, count = Counter(clip for clip, _ in pairs).most_common(1)[0]
    if count > 1:
        raise PosvcError(f"{file} has several captions for '{clip}'. Keep one.")
    for clip, caption in pairs:
        if len(caption) > MOST_CAPTION_CHARACTERS:
            raise PosvcError(f"{file}: the caption of '{clip}' {too_long(len(caption))}")
        if found := _CONTROL.search(caption):  # It would reach the terminal, and spoil a word.
            raise PosvcError(
                f"{file}: the caption of '{clip}' has the control character "
                f"U+{ord(found[0]):04X}, as colour codes do. Remove it."
            )
