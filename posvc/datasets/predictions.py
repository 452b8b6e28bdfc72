"""Predicted captions: anybody's file of them, and that file as the results of an experiment."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from posvc.datasets.annotations import read_text
from posvc.datasets.clips import Listing, Split
from posvc.datasets.fields import USUAL, Fields
from posvc.datasets.matching import Pairs, check_coverage, check_predictions
from posvc.datasets.records import CaptionFile, NoIds
from posvc.datasets.references import References
from posvc.errors import PosvcError
from posvc.files import to_json, write_text

_FIRST_CELL = re.compile(r'\s*"?([^\s,;|:"]+)"?[\s,;|:]')


def read_predictions(path: Path, fields: Fields = USUAL) -> Pairs:
    """Of a video's or a span's ranked captions, the best alone."""
    ranked, file = [], CaptionFile(path, replace(fields, predicted=True))
    for clip, about, _, captions in file.sound_records():
        span, rank = about["times"], str(about.get("rank", ""))[:9]
        name = f"{clip}#t={span[0]:f},{span[1]:f}" if span else clip
        ranked += [(int(rank) if rank.isdecimal() else 1, name, caption) for caption in captions]
    best = {name: rank for rank, name, _ in sorted(ranked, reverse=True)}
    return [(name, caption) for rank, name, caption in ranked if rank == best[name]]


def import_predictions(
    file: Path,
    listing: Listing,
    split: Split,
    clips: Sequence[str],
    output: Path,
    partial: bool = False,
) -> None:
    """Write COCO results for `clips`, which are those of the split that are in use."""
    captions = captions_by_clip(file, listing, split)
    results = [{"image_id": clip, "caption": captions[clip]} for clip in clips if clip in captions]
    if not results:
        raise PosvcError(
            f"{file} has a caption for none of the {len(clips):,} {split} clips, such as "
            f"'{clips[0]}'. Check which split it is for."
        )
    option = None if partial else "'partial: true' beside 'predictions'"
    check_coverage(file, captions, clips, split, option)
    write_text(output, to_json(results))


def captions_by_clip(file: Path, listing: Listing, split: Split) -> dict[str, str]:
    """A file with ids may hold other splits too. One without has a line for each clip of this."""
    clips = listing.splits[split]
    known = {clip: ["known"] for each in (clips, *listing.splits.values()) for clip in each}
    names = References(known, listing.aliases, {})
    try:
        pairs = [(names.resolve(name), caption) for name, caption in read_predictions(file)]
    except NoIds:
        pairs = list(zip(clips, _lines(file, names, split, len(clips)), strict=True))
    check_predictions(pairs, known, file, "The dataset")
    return {clip: " ".join(caption.split()) for clip, caption in pairs}


def _lines(file: Path, names: References, split: Split, count: int) -> list[str]:
    """Empty lines count only where they make up the number: a model may have said nothing."""
    lines = read_text(file).removesuffix("\n").split("\n")
    written = [line for line in lines if line.strip() and not line.startswith("```")]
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
