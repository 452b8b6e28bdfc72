"""A clip's card in the report: the clip at play, its references, and what each experiment said."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from posvc.datasets.clips import Clip
from posvc.files import read_versioned
from posvc.models.folder.recipe import stored_family
from posvc.report.heatmaps import WordPictures, word_pictures
from posvc.report.highlights import clip_cider
from posvc.report.inputs import Run
from posvc.report.previews import Preview
from posvc.report.stored import Prediction, read_captions


@dataclass(frozen=True)
class Answer:
    experiment: str
    caption: Prediction
    cider: float  # x 100
    pictures: WordPictures | None


@dataclass(frozen=True)
class ClipCard:
    clip: Clip
    preview: Preview | None
    answers: list[Answer]

    def answers_of(self, experiments: Iterable[str]) -> list[Answer]:
        return [each for name in experiments for each in self.answers if each.experiment == name]


def clip_cards(
    clips: Iterable[Clip], previews: Mapping[str, Preview], runs: Sequence[Run]
) -> dict[str, ClipCard]:
    cards = {clip.id: ClipCard(clip, previews.get(clip.id), []) for clip in clips}
    for run in runs:
        captions, cider, traces = read_captions(run), clip_cider(run), _traces(run)
        for clip in cards.keys() & captions.keys():
            pictures = word_pictures(traces[clip]) if clip in traces else None
            shown = pictures if pictures and pictures.heatmaps else None
            cards[clip].answers.append(Answer(run.experiment, captions[clip], cider[clip], shown))
    return cards


def _traces(run: Run) -> Mapping[str, Any]:
    traces = read_versioned(run.trace, "traces", 1)["clips"] if run.trace else {}
    for trace in traces.values():
        if "signals" not in trace:  # an earlier release's, so of a built-in family
            signals = stored_family(run.models[0], trust_code=False).signals
            trace["signals"] = list(map(asdict, signals))
    return traces
