"""Sentence a batch of features with a model or an ensemble, in the syntax that is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor

from posvc.datasets.clips import Split
from posvc.errors import PosvcError
from posvc.files import to_json, write_text
from posvc.inference.consensus import consensus_caption, word_rarity
from posvc.inference.folder import load_models
from posvc.inference.request import UNASKED, Request
from posvc.inference.templates import StrictDecoder, likely_templates, tag_shares
from posvc.models.batch import Captions, Videos
from posvc.models.interface import CaptionModel, Decoder, SyntaxModel
from posvc.search.beam import beam_search
from posvc.search.ensemble import Ensemble
from posvc.settings.search import SearchSettings
from posvc.text.tagsets import GFN_TAGS
from posvc.text.vocabulary import Vocabulary

Tags = tuple[str, ...]

COMMON_TEMPLATES = 10
SPARE_TEMPLATES = 5  # for diverse captions, since two templates can lead to the same words


@dataclass(frozen=True)
class Sentence:
    words: tuple[str, ...]
    pos: Tags
    templated: bool  # written under `pos`, which is otherwise the model's own prediction

    @property
    def text(self) -> str:
        return " ".join(self.words)


def caption_split(
    models: Sequence[Path],
    clips: Sequence[str],
    features: Sequence[Path],
    split: Split,
    search: SearchSettings,
    output: Path,
) -> None:
    """Write COCO results, with the tags that guided each caption as `pos`."""
    members = load_models(models, trust_code=True)
    networks, first = [member.model for member in members], members[0]
    source = first.open_features(features)
    clips = source.present(clips, split)
    results = [
        {"image_id": clip, "caption": caption.text, "pos": " ".join(caption.pos)}
        for batch, videos in source.batches(clips, first.device)
        for clip, (caption,) in zip(
            batch, caption_videos(networks, first.vocabulary, videos, search), strict=True
        )
    ]
    write_text(output, to_json(results))


@torch.no_grad()
def caption_videos(
    models: Sequence[CaptionModel],
    vocabulary: Vocabulary,
    videos: Videos,
    search: SearchSettings,
    request: Request = UNASKED,
) -> list[list[Sentence]]:
    """For each video, one caption, or up to `request.diverse` of them."""
    writer = Writer(models, vocabulary, videos, search)
    if request == UNASKED:
        return [[caption] for caption in writer.unasked]
    if len(request.tags) > search.max_words:
        raise PosvcError(
            f"A caption has at most {search.max_words} words, and {len(request.tags)} tags were "
            "given. Give fewer."
        )
    if request.diverse:
        return writer.diverse(request.tags, request.diverse)
    return [[caption] for caption in writer.following(writer.templates(request), request.strict)]


@torch.no_grad()
def trace_caption(
    model: CaptionModel, vocabulary: Vocabulary, video: Videos, caption: Sentence
) -> dict[str, Tensor]:
    """What the model did at each word of one video's caption: named tensors (L, ...)."""
    written = Captions.of([0], [vocabulary.encode(caption.words)]).to(video.streams[0].device)
    if caption.templated:
        trace = _controllable(model).trace(video, written, [_ids(caption.pos)])
    else:
        trace = model.trace(video, written)
    return {name: values[0] for name, values in trace.items()}


@dataclass(frozen=True)
class Writer:
    """Writes one caption per video. In an ensemble, the first model plans the tags for all."""

    models: Sequence[CaptionModel]
    vocabulary: Vocabulary
    videos: Videos
    search: SearchSettings

    @cached_property
    def unasked(self) -> list[Sentence]:
        """Under beam search, models that obey also try the commonest templates."""
        if self.search.method == "consensus" or not all(map(_obeys, self.models)):
            return self.free
        return self.likeliest([self.free, *self.common.values()])

    @cached_property
    def free(self) -> list[Sentence]:
        """From one search, under no template."""
        consensus = self.search.method == "consensus"
        found = self._consensus() if consensus else self._search(self._decoder(self.videos))
        return [
            Sentence(tuple(self.vocabulary.decode(words)), _names(self.models[0], tags), False)
            for words, tags in zip(found, self._own_tags(found), strict=True)
        ]

    @cached_property
    def common(self) -> dict[Tags, list[Sentence]]:
        """Under each of the commonest training templates."""
        templates = commonest_templates(self.vocabulary, self.search.max_words)
        return {tags: self.following([tags] * len(self.videos), False) for tags in templates}

    def likeliest(self, drafts: Sequence[Sequence[Sentence]]) -> list[Sentence]:
        """Each draft has a caption for each video."""
        best = torch.stack([self._mean_log_prob(draft) for draft in drafts]).argmax(0)
        return [drafts[draft][video] for video, draft in enumerate(best.tolist())]

    def templates(self, request: Request) -> list[Tags]:
        """Each video's whole template."""
        if request.whole:
            return [request.tags] * len(self.videos)
        if request.tags:
            return self.complete([request.tags] * len(self.videos))
        _controllable(self.models[0])
        templates = [caption.pos[: self.search.max_words] for caption in self.unasked]
        for edit in request.edits:
            templates = self.complete([edit.prefix(template) for template in templates])
        return templates

    def complete(self, prefixes: Sequence[Tags]) -> list[Tags]:
        planner = _controllable(self.models[0])
        plans = planner.complete(self.videos, [_ids(prefix) for prefix in prefixes])
        return [_names(planner, plan[: self.search.max_words]) for plan in plans]

    def following(self, templates: Sequence[Tags], strict: bool) -> list[Sentence]:
        tags = [_ids(template) for template in templates]
        members = [_controllable(model).decoder(self.videos, tags) for model in self.models]
        decoder: Decoder = Ensemble(members)
        if strict:
            decoder = StrictDecoder(decoder, self._shares, tags)
        return [
            Sentence(tuple(self.vocabulary.decode(words)), template, True)
            for words, template in zip(self._search(decoder), templates, strict=True)
        ]

    def has_words_for(self, templates: Sequence[Tags]) -> bool:
        """Whether strict decoding can follow them all."""
        return bool(self._shares[_ids(tuple(set().union(*templates)))].any(1).all())

    def diverse(self, prefix: Tags, count: int) -> list[list[Sentence]]:
        """Decode strictly under each video's likeliest templates, until enough captions differ."""
        planner, usable = _controllable(self.models[0]), self._shares.any(1)
        tried, limit = count + SPARE_TEMPLATES, self.search.max_words
        ranked = likely_templates(planner, self.videos, _ids(prefix), usable, tried, limit)
        kept: list[dict[str, Sentence]] = [{} for _ in ranked]
        for rank in range(tried):
            templates = [_names(planner, found[rank % len(found)]) for found in ranked]
            for captions, caption in zip(kept, self.following(templates, True), strict=True):
                captions.setdefault(caption.text, caption)
            if min(map(len, kept)) == count:
                break
        return [list(captions.values())[:count] for captions in kept]

    @cached_property
    def _shares(self) -> Tensor:
        return tag_shares(self.vocabulary)

    def _decoder(self, videos: Videos) -> Decoder:
        return Ensemble([model.decoder(videos) for model in self.models])

    def _consensus(self) -> list[list[int]]:
        """A video at a time, since a batch rounds differently, and that could change a draw."""
        rarity = word_rarity(self.vocabulary)
        decoders = (self._decoder(self.videos.alone(row)) for row in range(len(self.videos)))
        return [consensus_caption(each, self.vocabulary, rarity, self.search) for each in decoders]

    def _search(self, decoder: Decoder) -> list[list[int]]:
        return beam_search(decoder, self.search.beam, self.search.max_words)

    def _mean_log_prob(self, captions: Sequence[Sentence]) -> Tensor:
        """(V,) per word, with no template given, so that captions of any syntax compare."""
        ids = [self.vocabulary.encode(caption.words) for caption in captions]
        written = Captions.of(range(len(ids)), ids).to(self.videos.streams[0].device)
        log_probs = [model.word_log_probs(self.videos, written) for model in self.models]
        return torch.stack(log_probs).mean(0).sum(1) / written.lengths

    def _own_tags(self, found: list[list[int]]) -> list[list[int]]:
        model = self.models[0]
        if _obeys(model):
            # Unasked, it is bound to no plan. Edits should start from the tags of what it wrote.
            commonest = self._shares.argmax(0).tolist()
            return [[commonest[word] for word in words] for words in found]
        written = Captions.of(range(len(found)), found).to(self.videos.streams[0].device)
        return model.predicted_tags(self.videos, written)


def commonest_templates(vocabulary: Vocabulary, max_words: int) -> list[Tags]:
    fitting = (tags for tags in vocabulary.templates if len(tags) <= max_words)
    return list(islice(fitting, COMMON_TEMPLATES))


def _obeys(model: CaptionModel) -> bool:
    return isinstance(model, SyntaxModel) and model.obeys


def _controllable(model: CaptionModel) -> SyntaxModel:
    if not (isinstance(model, SyntaxModel) and model.takes_syntax):
        raise PosvcError(
            "Only a model that plans its tags can be asked for a syntax. "
            "Use the model of the experiment gfn-control, or ask for none."
        )
    return model


def _ids(tags: Tags) -> list[int]:
    return [GFN_TAGS.index(tag) for tag in tags]


def _names(model: CaptionModel, tags: Sequence[int]) -> Tags:
    return tuple(model.tags.names[tag] for tag in tags) if model.tags else ()
