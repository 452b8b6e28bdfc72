"""The searches by which a model or an ensemble writes captions, in the syntax that is asked for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice

import torch
from torch import Tensor

from posvc.errors import PosvcError
from posvc.inference.consensus import Poll, drawn_poll, word_rarity
from posvc.inference.request import Opening, Request
from posvc.inference.rewording import Reworder
from posvc.inference.spelling import MOST_IDS, Spelling, SpeltDecoder, spellings
from posvc.inference.templates import END, StrictDecoder, likely_templates
from posvc.inference.variants import Prefix
from posvc.models.batch import Captions, Videos
from posvc.models.interface import CaptionModel, Decoder, SyntaxModel, Templates
from posvc.models.tag_shares import tag_shares
from posvc.search.beam import Found, scored_captions
from posvc.search.ensemble import together
from posvc.search.including import Required, captions_including
from posvc.search.simple import NOT_FINITE
from posvc.settings.search import SearchSettings
from posvc.text.tagsets import COARSE_TAGS
from posvc.text.vocabulary import Vocabulary

Tags = tuple[str, ...]

COMMON_TEMPLATES = 10
SPARE_TEMPLATES = 5  # for diverse captions, since two templates can lead to the same words
NO_ROOM = (
    "No caption has room for the words to include. "
    "Include fewer, or for a strict search, ask for tags that they were seen under."
)


@dataclass(frozen=True)
class Sentence:
    words: tuple[str, ...]
    pos: Tags
    templated: bool  # written under `pos`, which is otherwise the model's own prediction
    score: float = field(default=math.nan, compare=False)  # the logarithm of its probability

    @property
    def text(self) -> str:
        return " ".join(self.words)


@dataclass(frozen=True)
class Writer:
    """Writes one caption per video. In an ensemble, the first model plans the tags for all."""

    models: Sequence[CaptionModel]
    vocabulary: Vocabulary
    videos: Videos
    search: SearchSettings
    polls: list[Poll] = field(default_factory=list)  # one for each video, once they are drawn

    @cached_property
    def unasked(self) -> list[Sentence]:
        """Under beam search, models that obey and are quick also try the commonest templates."""
        slow = any(isinstance(model, SyntaxModel) and model.slow_search for model in self.models)
        if self.search.method == "consensus" or slow or not all(map(_obeys, self.models)):
            return self.free
        chosen = self.likeliest([self.free, *self.common.values()])
        scores = self._scores([self.vocabulary.encode(caption.words) for caption in chosen])
        return [replace(each, score=score) for each, score in zip(chosen, scores, strict=True)]

    @cached_property
    def free(self) -> list[Sentence]:
        """From one search, under no template."""
        consensus = self.search.method == "consensus"
        found = self._sentences(self._consensus(), None) if consensus else self.best(1)
        return [caption for (caption,) in found]

    @cached_property
    def common(self) -> dict[Tags, list[Sentence]]:
        """Under each of the commonest training templates."""
        templates = commonest_templates(self.vocabulary, self.search.max_words)
        return {tags: self.likeliest_under([tags] * len(self.videos), False) for tags in templates}

    def likeliest(self, drafts: Sequence[Sequence[Sentence]]) -> list[Sentence]:
        """Each draft has a caption for each video."""
        best = torch.stack([self._mean_log_prob(draft) for draft in drafts]).argmax(0)
        return [drafts[draft][video] for video, draft in enumerate(best.tolist())]

    def answers(self, request: Request) -> list[Sentence]:
        """To a request for one caption."""
        if not (self.rewords and (request.edits or request.tags) and not request.whole):
            return self.following(self.templates(request), request.strict)
        if request.tags:
            return self.edited(
                self.unasked, [Opening(request.tags)] * len(self.videos), request.strict
            )
        captions = self.unasked
        for edit in request.edits:
            captions = self.edited(
                captions, [edit.opening(c.pos) for c in captions], request.strict
            )
        return captions

    def templates(self, request: Request) -> list[Tags]:
        """Each video's whole template."""
        if request.whole:
            return [request.tags] * len(self.videos)
        if self.rewords and (request.edits or request.tags):
            return [caption.pos for caption in self.answers(request)]
        if request.tags:
            return self.complete([request.tags] * len(self.videos))
        controllable(self.models[0])
        templates = [caption.pos[: self.search.max_words] for caption in self.unasked]
        for edit in request.edits:
            templates = self.complete([edit.prefix(template) for template in templates])
        return templates

    def complete(self, prefixes: Sequence[Tags]) -> list[Tags]:
        planner = controllable(self.models[0])
        plans = planner.complete(self.videos, [tag_ids(prefix) for prefix in prefixes])
        return [_names(planner, plan[: self.search.max_words]) for plan in plans]

    def following(self, templates: Sequence[Tags], strict: bool) -> list[Sentence]:
        if not self.rewords:
            return self.likeliest_under(templates, strict)
        found = self._reworders[strict].following([*map(tag_ids, templates)], self._polled())
        return [caption for (caption,) in self._sentences([[each] for each in found], templates)]

    def edited(
        self, captions: Sequence[Sentence], openings: Sequence[Opening], strict: bool
    ) -> list[Sentence]:
        """Each caption anew, in a template that has its opening."""
        if not self.rewords:
            return self.following(self.complete([each.tags for each in openings]), strict)
        planner = controllable(self.models[0])
        plans, found = self._reworders[strict].edited(
            planner,
            self.videos,
            [tuple(self.vocabulary.encode(caption.words)) for caption in captions],
            [tag_ids(caption.pos) for caption in captions],
            [Prefix(tag_ids(tags), covers) for tags, covers in openings],
        )
        templates = [_names(planner, plan) for plan in plans]
        return [caption for (caption,) in self._sentences([[each] for each in found], templates)]

    def best(
        self,
        count: int,
        templates: Sequence[Tags] | None = None,
        strict: bool = False,
        include: Sequence[Sequence[str]] = (),
    ) -> list[list[Sentence]]:
        """By beam search, up to `count` different captions of each video, the likeliest first."""
        tags = [tag_ids(template) for template in templates or ()]
        decoder = self._guided(strict, tags) if tags else self._decoder(self.videos)
        width, limit = self.search.beam, self.search.max_words
        limit *= MOST_IDS if tags and self._always_strict else 1  # The template ends the caption.
        spare = count if count == 1 else 2 * count  # since sub-words spell a text in many ways
        if include:
            required = Required(self.vocabulary, include)
            found = captions_including(decoder, required, width, limit, spare)
        else:
            found = scored_captions(decoder, width, limit, spare)
        if not all(found):
            raise PosvcError(NO_ROOM if include else NOT_FINITE)
        return [_distinct(each)[:count] for each in self._sentences(found, templates)]

    def has_words_for(self, templates: Sequence[Tags]) -> bool:
        """Whether strict decoding can follow them all."""
        return bool(self._shares[tag_ids(tuple(set().union(*templates)))].any(1).all())

    def diverse(self, prefix: Tags, count: int) -> list[list[Sentence]]:
        """Decode strictly under each video's likeliest templates, until enough captions differ."""
        planner, usable = controllable(self.models[0]), self._shares.any(1)
        if self._always_strict:
            usable = torch.tensor([bool(root.longer) for root in self._spellings])
            usable[END] = True
        tried, limit = count + SPARE_TEMPLATES, self.search.max_words
        ranked = likely_templates(planner, self.videos, tag_ids(prefix), usable, tried, limit)
        kept: list[dict[str, Sentence]] = [{} for _ in ranked]
        for rank in range(tried):
            templates = [_names(planner, found[rank % len(found)]) for found in ranked]
            for captions, caption in zip(kept, self.likeliest_under(templates, True), strict=True):
                captions.setdefault(caption.text, caption)
            if min(map(len, kept)) == count:
                break
        return [list(captions.values())[:count] for captions in kept]

    @cached_property
    def _shares(self) -> Tensor:
        return tag_shares(self.vocabulary)

    @cached_property
    def _spellings(self) -> list[Spelling]:
        return spellings(self.vocabulary)

    @property
    def _always_strict(self) -> bool:
        return any(isinstance(model, SyntaxModel) and model.always_strict for model in self.models)

    def _decoder(self, videos: Videos) -> Decoder:
        return together([model.decoder(videos) for model in self.models])

    def likeliest_under(self, templates: Sequence[Tags], strict: bool) -> list[Sentence]:
        return [caption for (caption,) in self.best(1, templates, strict)]

    @property
    def rewords(self) -> bool:
        """That takes models that obey, and ids that are whole words with tags of their own."""
        return all(map(_obeys, self.models)) and type(self.vocabulary) is Vocabulary

    @cached_property
    def _reworders(self) -> dict[bool, Reworder]:
        rest = self.vocabulary, self._shares, self.search
        return {strict: Reworder(partial(self._guided, strict), *rest) for strict in (False, True)}

    def _guided(self, strict: bool, tags: Templates) -> Decoder:
        decoder = together([controllable(each).decoder(self.videos, tags) for each in self.models])
        if self._always_strict:
            return SpeltDecoder(decoder, self._spellings, tags)
        return StrictDecoder(decoder, self._shares, tags) if strict else decoder

    def _polled(self) -> list[Poll]:
        """A video at a time, since a batch rounds differently, and that could change a draw."""
        if not self.polls:
            rest = self.vocabulary, word_rarity(self.vocabulary), self.search
            for video in map(self.videos.alone, range(len(self.videos))):
                self.polls.append(
                    drawn_poll(self._decoder(video), self.models[0].lent(video), *rest)
                )
        return self.polls

    def _consensus(self) -> list[list[Found]]:
        ids = [list(poll.best(poll.samples)) for poll in self._polled()]
        return [[Found(*pair)] for pair in zip(ids, self._scores(ids), strict=True)]

    def _sentences(
        self, found: Sequence[Sequence[Found]], templates: Sequence[Tags] | None
    ) -> list[list[Sentence]]:
        rows = [row for row, captions in enumerate(found) for _ in captions]
        flat = [caption for captions in found for caption in captions]
        if templates:
            tags = [templates[row] for row in rows]
        else:
            own = self._own_tags(rows, [caption.ids for caption in flat])
            tags = [_names(self.models[0], each) for each in own]
        sentences: list[list[Sentence]] = [[] for _ in found]
        for row, (ids, score), pos in zip(rows, flat, tags, strict=True):
            words = tuple(self.vocabulary.decode(ids))
            sentences[row].append(Sentence(words, pos, bool(templates), score))
        return sentences

    def _scores(self, ids: Sequence[Sequence[int]]) -> list[float]:
        """Of one caption for each video, as an unasked beam search would score it."""
        written, log_probs = self._log_probs(ids)
        mean = log_probs.logsumexp(0) - math.log(len(self.models))
        return (mean * written.mask).sum(1).tolist()

    def _mean_log_prob(self, captions: Sequence[Sentence]) -> Tensor:
        """(V,) per word, with no template given, so that captions of any syntax compare."""
        written, log_probs = self._log_probs([self.vocabulary.encode(c.words) for c in captions])
        return log_probs.mean(0).sum(1) / written.lengths

    def _log_probs(self, ids: Sequence[Sequence[int]]) -> tuple[Captions, Tensor]:
        """Of one caption for each video, by each model and for each id: (models, V, L)."""
        written = Captions.of(range(len(ids)), ids).to(self.videos.streams[0].device)
        each = [model.word_log_probs(self.videos, written) for model in self.models]
        return written, torch.stack(each)

    def _own_tags(self, rows: list[int], found: list[list[int]]) -> list[list[int]]:
        model = self.models[0]
        if _obeys(model):
            # Unasked, it is bound to no plan. Edits should start from the tags of what it wrote.
            written_words = map(self.vocabulary.decode, found)
            return [
                tag_ids(tuple(map(self.vocabulary.usual_tag, words))) for words in written_words
            ]
        written = Captions.of(rows, found).to(self.videos.streams[0].device)
        return model.predicted_tags(self.videos, written)


def commonest_templates(vocabulary: Vocabulary, max_words: int) -> list[Tags]:
    fitting = (tags for tags in vocabulary.templates if len(tags) <= max_words)
    return list(islice(fitting, COMMON_TEMPLATES))


def _distinct(captions: Sequence[Sentence]) -> list[Sentence]:
    first: dict[str, Sentence] = {}
    for caption in captions:
        first.setdefault(caption.text, caption)
    return list(first.values())


def _obeys(model: CaptionModel) -> bool:
    return isinstance(model, SyntaxModel) and model.obeys


def controllable(model: CaptionModel) -> SyntaxModel:
    if not (isinstance(model, SyntaxModel) and model.takes_syntax):
        raise PosvcError(
            "Only a model that plans or reads tags can be asked for a syntax. "
            "Use one of those that docs/control.md names, or ask for none."
        )
    return model


def tag_ids(tags: Tags) -> list[int]:
    return [COARSE_TAGS.index(tag) for tag in tags]


def _names(model: CaptionModel, tags: Sequence[int]) -> Tags:
    return tuple(model.tags.names[tag] for tag in tags) if model.tags else ()
