"""Put the same requests to every clip of a split, and measure how well a model obeys."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import torch

from posvc.datasets.clips import Split
from posvc.datasets.corpus import read_corpus
from posvc.files import digest
from posvc.inference.consensus import Poll
from posvc.inference.control_results import (
    ControlResults,
    ControlRow,
    EditedCaption,
    RowKind,
    write_control,
)
from posvc.inference.control_scores import Scorer, distinct_share, mean_row
from posvc.inference.edits import EDITS
from posvc.inference.templates import NoWordForTag
from posvc.inference.writer import Sentence, Tags, Writer, commonest_templates
from posvc.models.features import FeatureStreams
from posvc.models.folder.trained import TrainedModel, load_models
from posvc.models.interface import SyntaxModel
from posvc.settings.corpus import TaggerSettings
from posvc.settings.search import SearchSettings
from posvc.text.tagged import read_tagged
from posvc.text.taggers import Tagger, load_tagger

HELD_OUT = 5  # references of each clip, one at a time


class Asked(NamedTuple):
    name: str
    kind: RowKind
    strict: bool = False


Words = tuple[str, ...]
Answers = Iterator[tuple[Asked, list[Sentence]]]  # each with a caption for each clip of a batch

NO_REQUEST = Asked("no request", "unasked")


@torch.no_grad()
def evaluate_control(
    model: Path,
    corpus: Path,
    tagged: Path,
    features: Sequence[Path],
    split: Split,
    judge: TaggerSettings,
    search: SearchSettings,
    output: Path,
) -> None:
    tagger, (trained,) = load_tagger(judge), load_models([model], trust_code=True)
    stored, captions = trained.open_features(features), read_tagged(tagged)
    clips = stored.present((clip.id for clip in read_corpus(corpus) if clip.split == split), split)
    references = {clip: [each.words for each in captions[clip]] for clip in clips}
    write_control(output, Trial(trained, stored, search, tagger, references).results(split))


@dataclass(frozen=True)
class Trial:
    """A model whose searches are slow gets one template of each kind, and none strictly."""

    trained: TrainedModel
    features: FeatureStreams
    search: SearchSettings
    judge: Tagger
    references: Mapping[str, Sequence[Words]]
    polls: dict[str, Poll] = field(default_factory=dict)  # drawn once, for all requests

    def results(self, split: Split) -> ControlResults:
        answers = self._ask(list(self.references), self._standard_answers)
        unasked, scorer = answers.pop(NO_REQUEST), Scorer(self.judge, self.references)
        rows = self.reference_rows(dict(zip(self.references, unasked, strict=True)))
        shown = [scorer.edited("", unasked, unasked)]
        for (name, kind, strict), captions in answers.items():
            if kind == "edit":
                rows.append(scorer.edit_row(name, strict, unasked, captions))
                shown += [] if strict else [scorer.edited(name, unasked, captions)]
            else:
                score = scorer.plain_row if kind == "unasked" else scorer.row
                rows.append(score(name, kind, strict, captions))
        rows += _template_summaries(rows, answers)
        edited: dict[str, list[EditedCaption]] = {
            clip: each for clip, *each in zip(self.references, *shown, strict=True)
        }
        judge = self.judge.name + ("" if self.judge.reads_context else ", which reads no context")
        return ControlResults(judge, split, len(unasked), scorer.cider(unasked), (*rows,), edited)

    def reference_rows(self, unasked: Mapping[str, Sentence]) -> list[ControlRow]:
        """Ask for the tags of a clip's reference, and score against the clip's other references."""
        turns = defaultdict(list)
        for turn in range(1 if self._slow else HELD_OUT):
            chosen, others = held_out(self.references, turn, self.search.max_words)
            if not chosen:
                return []
            judged = self.judge.tag(chosen.values())
            templates = {clip: found.coarse for clip, found in zip(chosen, judged, strict=True)}
            answers = self._ask(list(chosen), partial(self._reference_answers, templates))
            scorer = Scorer(self.judge, others)
            for asked, captions in answers.items():
                turns[asked].append(scorer.row(*asked, captions))
            alike = Asked("no request, against the same references", "reference")
            turns[alike].append(scorer.plain_row(*alike, [unasked[clip] for clip in chosen]))
            itself = Asked("the held-out reference itself", "left out")
            written = [Sentence(found.words, found.coarse, False) for found in judged]
            turns[itself].append(scorer.plain_row(*itself, written))
        whole = (rows for rows in turns.values() if len(rows) == len(turns[itself]))
        return [replace(mean_row(rows), clips=len(chosen)) for rows in whole]

    def _ask(
        self, clips: Sequence[str], answer: Callable[[Writer, Sequence[str]], Answers]
    ) -> dict[Asked, list[Sentence]]:
        """Leaves out a request that could not be put to every clip."""
        answers: dict[Asked, list[Sentence]] = defaultdict(list)
        trained = self.trained
        for batch, videos in self.features.batches(clips, trained.device):
            polls = [self.polls[clip] for clip in batch if clip in self.polls]
            writer = Writer([trained.model], trained.vocabulary, videos, self.search, polls)
            for asked, captions in answer(writer, batch):
                answers[asked] += captions
            self.polls.update(zip(batch, writer.polls, strict=False))
        return {asked: each for asked, each in answers.items() if len(each) == len(clips)}

    def _standard_answers(self, writer: Writer, clips: Sequence[str]) -> Answers:
        yield NO_REQUEST, writer.unasked
        yield Asked("no request, 1 search", "unasked"), writer.free
        if self._common:
            yield from self._dealt_answers(writer, clips) if self._slow else _common_answers(writer)
        for name, edit in EDITS.items():
            openings = [edit(caption.pos).opening for caption in writer.unasked]
            yield from self._answers(name, "edit", partial(writer.edited, writer.unasked, openings))

    def _dealt_answers(self, writer: Writer, clips: Sequence[str]) -> Answers:
        wanted = [self._common[int(digest(clip), 16) % len(self._common)] for clip in clips]
        name = f"one of the {len(self._common)} commonest templates"
        return self._answers(name, "templates", partial(writer.following, wanted))

    def _reference_answers(
        self, templates: Mapping[str, Tags], writer: Writer, clips: Sequence[str]
    ) -> Answers:
        wanted = [templates[clip] for clip in clips]
        name = "a held-out reference's template"
        return self._answers(name, "reference", partial(writer.following, wanted))

    def _answers(
        self, name: str, kind: RowKind, write: Callable[[bool], list[Sentence]]
    ) -> Answers:
        for strict in (False,) if self._slow else (False, True):
            with suppress(NoWordForTag):
                yield Asked(name, kind, strict), write(strict)

    @cached_property
    def _common(self) -> list[Tags]:
        return commonest_templates(self.trained.vocabulary, self.search.max_words)

    @property
    def _slow(self) -> bool:
        return isinstance(self.trained.model, SyntaxModel) and self.trained.model.slow_search


def held_out(
    references: Mapping[str, Sequence[Words]], turn: int, max_words: int
) -> tuple[dict[str, Words], dict[str, list[Words]]]:
    """By clip, one reference that fits in a caption, and the others. A hash chooses it.

    Its copies are held out with it, or it would be scored against itself.
    """
    chosen, others = {}, {}
    for clip, each in references.items():
        fitting = {words for words in each if 0 < len(words) <= max_words}
        if fitting and len(set(each)) > 1:
            ordered = sorted(fitting, key=lambda words: digest([clip, words]))
            chosen[clip] = ordered[turn % len(ordered)]
            others[clip] = [words for words in each if words != chosen[clip]]
    return chosen, others


def _common_answers(writer: Writer) -> Answers:
    """The commonest templates, and the choice among them that only obeying models make unasked."""
    everyone = {tags: [tags] * len(writer.videos) for tags in writer.common}
    usable = [tags for tags in everyone if writer.has_words_for([tags])]
    bound = {tags: writer.likeliest_under(everyone[tags], True) for tags in usable}
    for strict, drafts in (False, writer.common), (True, bound):
        name = f"no request, best of {len(drafts) + 1} searches"
        yield Asked(name, "unasked", strict), writer.likeliest([writer.free, *drafts.values()])
        for tags, captions in drafts.items():
            answer = writer.following(everyone[tags], strict) if writer.rewords else captions
            yield Asked(" ".join(tags), "template", strict), answer


def _template_summaries(
    rows: Sequence[ControlRow], answers: Mapping[Asked, Sequence[Sentence]]
) -> list[ControlRow]:
    summaries = []
    for strict in False, True:
        if found := [row for row in rows if row.kind == "template" and row.strict == strict]:
            captions = (answers[Asked(row.request, "template", strict)] for row in found)
            diversity = fmean(map(distinct_share, zip(*captions, strict=True)))
            name = f"{len(found)} commonest templates"
            summaries.append(
                replace(mean_row(found), request=name, kind="templates", diversity=diversity)
            )
    return summaries
