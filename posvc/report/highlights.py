"""The clips that tell most: where two experiments disagree, and each one's best and worst."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from posvc.files import digest
from posvc.metrics.scores import read_scores
from posvc.report.inputs import Run
from posvc.report.ranking import rank
from posvc.report.stored import read_captions

# These bound the page, however many experiments there are.
LISTED_EXPERIMENTS, PLAYED_EXPERIMENTS = 10, 2

ByClip = Mapping[str, float]


@dataclass(frozen=True)
class Highlight:
    title: str
    about: str
    experiments: tuple[str, ...]  # whose captions are shown
    lists: dict[str, list[str]]  # clips, by heading
    plays: bool  # whether its clips get previews

    @property
    def clips(self) -> list[str]:
        return [clip for clips in self.lists.values() for clip in clips]


def highlights(runs: Sequence[Run], validation: Sequence[Run], gallery: int) -> list[Highlight]:
    """Of first seeds, the best by validation first. A list is a quarter of the gallery's size."""
    count, first = ceil(gallery / 4), {run.experiment: run for run in runs if run.seed == 0}
    names = rank(validation).order(first)[: LISTED_EXPERIMENTS if count else 0]
    cider, played = {name: clip_cider(first[name]) for name in names}, names[:PLAYED_EXPERIMENTS]
    found = []
    for name in names:
        if name != names[0]:
            found.append(_disagreement(names[0], name, cider, count, name in played))
        ranked = _falling(cider[name])
        best = ranked[: min(count, ceil(len(ranked) / 2))]
        lists = {"Best": best, "Worst": ranked[len(best) :][::-1][:count]}
        title, shown = f"The best and worst clips of {name}", dict.fromkeys([name, *played])
        about = _variety(first[name])
        found.append(Highlight(title, about, tuple(shown), lists, name in played))
    return found


def clip_cider(run: Run) -> dict[str, float]:
    """x 100."""
    scores = read_scores(run.file("scores"))
    return dict(zip(scores.clips, (100 * scores.cider).tolist(), strict=True))


def _disagreement(
    a: str, b: str, cider: Mapping[str, ByClip], count: int, plays: bool
) -> Highlight:
    gaps = {clip: score - cider[b][clip] for clip, score in cider[a].items() if clip in cider[b]}
    ahead = {
        name: _falling({clip: sign * gap for clip, gap in gaps.items() if sign * gap > 0})
        for name, sign in ((a, 1), (b, -1))
    }
    about = f"Of {len(gaps):,} clips, {a} is ahead on {len(ahead[a]):,}, {b} on {len(ahead[b]):,}."
    lists = {f"{name} is furthest ahead": clips[:count] for name, clips in ahead.items()}
    return Highlight(f"Where {a} and {b} disagree most", about, (a, b), lists, plays)


def _variety(run: Run) -> str:
    said = Counter(caption.text for caption in read_captions(run).values())
    ((commonest, times),) = said.most_common(1)
    about = f"Distinct captions: {len(said):,}, for {said.total():,} clips."
    return about + f" The commonest is “{commonest}”, {times:,} times." * (times > 1)


def _falling(values: ByClip) -> list[str]:
    """Many clips tie at zero. A hash orders them, so that they are not all of one video."""
    return sorted(values, key=lambda clip: (-values[clip], digest(clip)))
