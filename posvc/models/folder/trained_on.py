"""The record of the clips that a model was trained on. It holds digests, and no name or caption."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from posvc.datasets.clips import Clip
from posvc.datasets.leaks import Span, overlap
from posvc.files import digest, write_versioned
from posvc.models.folder.layout import TRAINED_ON, read_record

VERSION = 1


@dataclass(frozen=True)
class TrainedOn:
    complete: bool  # false if the model, or one that it started from, kept no record
    footage: dict[str, tuple[Span, ...]]  # by the digest of a video's bytes
    # Of each clip's id with its captions, which also know a re-encoded copy, or its features.
    annotations: tuple[str, ...]

    def with_clips(self, clips: Iterable[Clip], contents: Mapping[str, str | None]) -> "TrainedOn":
        """`contents` has the digest of each video that was read."""
        footage, annotations = defaultdict(tuple, self.footage), set(self.annotations)
        for clip in clips:
            annotations.add(_annotation(clip))
            if content := contents.get(clip.video):
                footage[content] += ((clip.start, clip.end),)
        return TrainedOn(self.complete, dict(footage), tuple(sorted(annotations)))

    def among(self, clips: Iterable[Clip], contents: Mapping[str, str | None]) -> list[Clip]:
        """Those that it was trained on, whole or in part."""
        annotations = set(self.annotations)

        def is_seen(clip: Clip) -> bool:
            spans = self.footage.get(contents.get(clip.video) or "", ())
            return any(overlap(span, (clip.start, clip.end)) for span in spans)

        return [clip for clip in clips if _annotation(clip) in annotations or is_seen(clip)]

    def write(self, folder: Path) -> None:
        write_versioned(folder / TRAINED_ON, "trained-on", VERSION, vars(self))


def read_trained_on(folder: Path | None) -> TrainedOn:
    """With no folder, that of a model which starts from nothing."""
    if folder is None or not (folder / TRAINED_ON).exists():
        return TrainedOn(folder is None, {}, ())
    return read_record(folder / TRAINED_ON, TrainedOn, "trained-on", VERSION)


def _annotation(clip: Clip) -> str:
    return digest([clip.id, sorted(clip.captions)], 16)
