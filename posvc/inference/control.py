"""Put the same requests to every clip of a split, and measure how well a model obeys."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Literal

import numpy as np
import torch
from nltk.metrics import edit_distance

from posvc.datasets.clips import Split
from posvc.datasets.corpus import read_corpus
from posvc.inference.captions import Sentence, Tags, Writer, commonest_templates
from posvc.inference.control_results import ControlResults, ControlRow, write_control
from posvc.inference.folder import load_models
from posvc.inference.request import Edit
from posvc.metrics.cider import CiderD
from posvc.settings.corpus import TaggerSettings
from posvc.settings.search import SearchSettings
from posvc.text.tagged import read_tagged
from posvc.text.taggers import Tagger, load_tagger

SHUFFLES = 5


def add_adjective(tags: Tags) -> Tags:
    """Before the first noun."""
    return Edit(_first("NOUN", tags), "ADJ", insert=True).prefix(tags)


def there_is(tags: Tags) -> Tags:
    return ("ADV", "VERB")


def article_to_number(tags: Tags) -> Tags:
    """In place of the first article. With none, the number opens the caption."""
    return Edit(_first("ART", tags), "NUM", insert="ART" not in tags).prefix(tags)


# Section 4.6's edits: from the unasked tags to the prefix that the generator goes on from.
EDITS: dict[str, Callable[[Tags], Tags]] = {
    "add an adjective": add_adjective,
    "there is": there_is,
    "article to number": article_to_number,
}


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
    stored, references = trained.open_features(features), read_tagged(tagged)
    clips = stored.present((clip.id for clip in read_corpus(corpus) if clip.split == split), split)
    templates = commonest_templates(trained.vocabulary, search.max_words)

    unasked: list[Sentence] = []
    answers: dict[bool, dict[str, list[Sentence]]] = {s: defaultdict(list) for s in (False, True)}
    for _, videos in stored.batches(clips, trained.device):
        writer = Writer([trained.model], trained.vocabulary, videos, search)
        unasked += writer.unasked
        for name, wanted in _requests(writer, templates).items():
            for strict, captions in answers.items():
                if not strict or writer.has_words_for(wanted):
                    captions[name] += writer.following(wanted, strict)

    scorer = Scorer(tagger, {clip: [each.words for each in references[clip]] for clip in clips})
    rows = [row for strict, captions in answers.items() for row in scorer.rows(captions, strict)]
    name = tagger.name if tagger.reads_context else f"{tagger.name}, which reads no context"
    write_control(output, ControlResults(name, split, len(clips), scorer.cider(unasked), (*rows,)))


class Scorer:
    """Judges lists of captions that hold one caption for each clip of `references`, in order."""

    def __init__(self, judge: Tagger, references: Mapping[str, Sequence[Sequence[str]]]) -> None:
        self._judge, self._clips, self._cider = judge, list(references), CiderD(references)

    def rows(self, answers: Mapping[str, Sequence[Sentence]], strict: bool) -> list[ControlRow]:
        """Leaves out a request that could not be put to every clip."""
        whole = {name: each for name, each in answers.items() if len(each) == len(self._clips)}
        templates = {name: captions for name, captions in whole.items() if name not in EDITS}
        rows = [self._row(name, "template", strict, each) for name, each in templates.items()]
        if rows:
            means = {
                field: fmean(getattr(row, field) for row in rows)
                for field in ("exact", "distance", "cider", "shuffled_cider")
            }
            diversity = fmean(map(_distinct_share, zip(*templates.values(), strict=True)))
            name = f"{len(rows)} commonest templates"
            rows.append(ControlRow(name, "templates", strict, **means, diversity=diversity))
        edits = [self._row(name, "edit", strict, whole[name]) for name in EDITS if name in whole]
        return rows + edits

    def cider(self, captions: Sequence[Sentence], clips: Sequence[str] = ()) -> float:
        return float(self._cider.score(clips or self._clips, [c.words for c in captions]).mean())

    def shuffled_cider(self, captions: Sequence[Sentence]) -> float:
        """As if each clip had been given another's features, for a few seeded ways to do so."""
        order = np.random.default_rng(0).permutation(len(captions))
        ordered, clips = [captions[i] for i in order], [self._clips[i] for i in order]
        shifts = range(1, min(SHUFFLES + 1, max(len(clips), 2)))
        return fmean(self.cider(ordered, clips[shift:] + clips[:shift]) for shift in shifts)

    def _row(
        self,
        name: str,
        kind: Literal["template", "edit"],
        strict: bool,
        captions: Sequence[Sentence],
    ) -> ControlRow:
        judged = self._judge.tag(caption.words for caption in captions)
        distances = [
            edit_distance(found.gfn, caption.pos)
            for found, caption in zip(judged, captions, strict=True)
        ]
        return ControlRow(
            name,
            kind,
            strict,
            exact=distances.count(0) / len(distances),
            distance=fmean(distances),
            cider=self.cider(captions),
            shuffled_cider=self.shuffled_cider(captions),
            diversity=_distinct_share(captions),
        )


def _requests(writer: Writer, templates: Sequence[Tags]) -> dict[str, list[Tags]]:
    """By the request's name, the template for each video."""
    requests = {" ".join(template): [template] * len(writer.videos) for template in templates}
    for name, edit in EDITS.items():
        requests[name] = writer.complete([edit(caption.pos) for caption in writer.unasked])
    return requests


def _first(tag: str, tags: Tags) -> int:
    return tags.index(tag) + 1 if tag in tags else 1


def _distinct_share(captions: Sequence[Sentence]) -> float:
    return len({caption.words for caption in captions}) / len(captions)
