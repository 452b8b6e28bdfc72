"""`posvc score`: anyone's predictions against anyone's references."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from posvc.datasets.clips import Clip, Video
from posvc.datasets.contents import videos_of
from posvc.datasets.fields import USUAL, Fields
from posvc.datasets.matching import Pairs, check_coverage, check_predictions
from posvc.datasets.predictions import read_predictions
from posvc.datasets.references import SPAN, References, Stretch, read_references
from posvc.datasets.video_folder import VideoFolder
from posvc.errors import PosvcError, printable
from posvc.metrics.checkpoints import fetch_checkpoint
from posvc.metrics.learned import learned_values, see_clips
from posvc.metrics.scoring import CaptionsByClip, score_captions
from posvc.metrics.wording import with_wording
from posvc.settings.learned import LearnedMetric


@dataclass(frozen=True)
class Matched:
    """Predictions beside their references, and how much of those they cover."""

    predicted: dict[str, str]
    references: CaptionsByClip
    clips: int
    out_of: int  # the clips of `splits`, or all where the references have none
    splits: list[str]
    stretches: dict[str, Stretch]  # of each of `predicted`
    known: References

    def scores(
        self, learned: Sequence[LearnedMetric] = (), videos: Sequence[Video] = ()
    ) -> dict[str, float]:
        """With pycocoevalcap's names and scale. FrameScore needs the clips' `videos`."""
        for metric in learned:
            fetch_checkpoint(metric)
        scores = score_captions(self.predicted, self.references)
        captions = [self.predicted[clip] for clip in scores.clips]
        written = [self.references[clip] for clip in scores.clips]
        for metric in learned:
            seen = see_clips(metric, videos)
            scores.further[metric.name] = learned_values(
                metric, scores.clips, captions, written, seen
            )
        training = [clip for clip, split in self.known.splits.items() if split == "train"]
        taught = (caption for clip in training for caption in self.references[clip])
        return with_wording(scores, captions, written, taught).corpus

    def videos_in(self, folder: Path, folder_fps: float) -> list[Video]:
        if not folder.is_dir():
            raise PosvcError(f"There is no folder {folder}. Correct --videos.")
        clips = [
            Clip(clip, video, "test", (), start, end)
            for clip, (video, start, end) in self.stretches.items()
        ]
        names = {clip.video for clip in clips}
        paths, frame_folders, _ = VideoFolder(folder).find(names, self.known.aliases)
        if missing := sorted(names - paths.keys()):
            raise PosvcError(
                f"{folder} lacks {len(missing):,} of the {len(names):,} videos, such as "
                f"'{missing[0]}'. FrameScore needs them all."
            )
        return videos_of(clips, paths, dict.fromkeys(frame_folders, folder_fps))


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
    pairs, captions, stretches = [], dict(known.captions), dict(known.stretches)
    for clip, (name, caption) in zip(resolved, written, strict=True):
        if clips[clip] > 1 and clip in captions and (span := SPAN.fullmatch(name)):
            clip, whole = f"{clip}#t={span[2]},{span[3]}", clip  # each against its whole video
            captions[clip] = captions[whole]
            stretches[clip] = stretches[whole][0], float(span[2]), float(span[3])
        pairs.append((clip, caption))
    check_predictions(pairs, captions, predictions, references)
    splits = sorted({known.splits[clip] for clip in clips if known.splits})
    covered = [[clip for clip, own in known.splits.items() if own == split] for split in splits]
    for split, members in zip(splits, covered, strict=True):
        check_coverage(predictions, clips, members, split, None if partial else "--partial")
    out_of = sum(map(len, covered)) or len(known.captions)
    stretches = {clip: stretches[clip] for clip, _ in pairs}
    return Matched(dict(pairs), captions, len(clips), out_of, splits, stretches, known)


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
