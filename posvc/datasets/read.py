"""Read any dataset into clips."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from posvc.datasets.activitynet import read_activitynet
from posvc.datasets.annotations import has_words
from posvc.datasets.clips import Clip
from posvc.datasets.demo import demo_clips
from posvc.datasets.msrvtt import read_msrvtt
from posvc.datasets.msvd import read_msvd, vid_numbers
from posvc.datasets.splits import empty_splits
from posvc.datasets.table import read_table
from posvc.errors import PosvcError
from posvc.settings.source import SourceSettings

_READERS = {
    "table": read_table,
    "msvd": read_msvd,
    "msrvtt": read_msrvtt,
    "activitynet": read_activitynet,
}


def read_clips(source: SourceSettings) -> tuple[list[Clip], list[str]]:
    """The clips in the order of their ids, and notes on what was left out."""
    if source.format == "demo":
        return demo_clips(source), []
    if source.captions is None:
        raise PosvcError(f"A dataset of format {source.format} needs 'captions'. Add that key.")
    clips, notes = _drop_unusable(_READERS[source.format](source.captions))
    _check(clips, source.captions, source.format)
    return sorted(clips, key=lambda clip: clip.id), notes


def video_aliases(source: SourceSettings) -> dict[str, str]:
    """The other name that a video's file may have."""
    return vid_numbers(source.captions) if source.format == "msvd" and source.captions else {}


def _drop_unusable(clips: Sequence[Clip]) -> tuple[list[Clip], list[str]]:
    """Published files have a few faults, which their users cannot be asked to mend."""
    kept = []
    dropped: Counter[str] = Counter()
    for clip in clips:
        captions = tuple(filter(has_words, clip.captions))
        dropped["captions with no words"] += len(clip.captions) - len(captions)
        if not captions:
            dropped["clips with no captions"] += 1
        elif clip.start is not None and clip.end is not None and clip.end <= clip.start:
            dropped["segments that end no later than they start"] += 1
        else:
            kept.append(clip if captions == clip.captions else replace(clip, captions=captions))
    return kept, [f"Dropped {what}: {count:,}." for what, count in dropped.items() if count]


def _check(clips: Sequence[Clip], path: Path, kind: str) -> None:
    if not clips:
        raise PosvcError(f"{path} holds no captions. Add some, or check the path.")
    if empty := empty_splits(clips):
        cure = (
            "Give every split a clip in a 'split' column; without one, a hash of the name sends "
            "about a tenth of the videos to val and a tenth to test."
            if kind == "table"
            else "Set 'captions' to the folder that holds the annotations of all splits."
        )
        raise PosvcError(f"{path} has no clip in the {empty} split. {cure}")
    name, count = Counter(clip.id for clip in clips).most_common(1)[0]
    if count > 1:
        raise PosvcError(f"{path} lists the clip '{name}' {count} times. Keep it in one split.")
