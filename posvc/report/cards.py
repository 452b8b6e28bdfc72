"""A clip's card in the report: the clip at play, its references, and what each experiment said."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from posvc.datasets.clips import Clip
from posvc.inference.stored import read_traces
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
        captions, cider = read_captions(run), clip_cider(run)
        traces = read_traces(run.trace) if run.trace else {}
        for clip in cards.keys() & captions.keys():
            pictures = word_pictures(traces[clip]) if clip in traces else None
            shown = pictures if pictures and pictures.heatmaps else None
            cards[clip].answers.append(Answer(run.experiment, captions[clip], cider[clip], shown))
    return cards
