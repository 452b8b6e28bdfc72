"""The clips that head the report's lists as it opens, and so travel inside it with the gallery."""

from collections.abc import Mapping, Sequence
from math import ceil

from posvc.files import digest
from posvc.metrics.scores import read_scores
from posvc.report.inputs import Run
from posvc.report.ranking import rank


def telling_clips(runs: Sequence[Run], validation: Sequence[Run], gallery: int) -> set[str]:
    """The best, worst and most disputed of the first two experiments: `gallery` / 4 of each."""
    first = {run.experiment: run for run in runs if run.seed == 0}
    lists = [_cider(first[name]) for name in rank(validation).order(first)[:2]]
    if len(lists) == 2:
        a, b = lists
        lists.append({clip: score - b[clip] for clip, score in a.items() if clip in b})
    ordered = (_falling(values, sign) for values in lists for sign in (1, -1))
    return {clip for clips in ordered for clip in clips[: ceil(gallery / 4)]}


def _cider(run: Run) -> dict[str, float]:
    """Rounded as the page has them, so that the same clips tie."""
    scores = read_scores(run.file("scores"))
    return dict(zip(scores.clips, (100 * scores.cider).round(2).tolist(), strict=True))


def _falling(values: Mapping[str, float], sign: int) -> list[str]:
    """Many clips tie at zero. A hash orders them, so that they are not all of one video."""
    return sorted(values, key=lambda clip: (-sign * values[clip], digest(clip)))
