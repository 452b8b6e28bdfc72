"""The decoder: what goes into its layers, and how their output and the priors make the logits.

Shapes: V videos of T steps, K hypotheses, N captions of at most L positions, M real positions in
all of them, S the hidden size, W words.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, linear, pad

from posvc.models.batch import Captions, Videos, padded
from posvc.models.interface import (
    Lent,
    ModelDecoder,
    SyntaxModel,
    TagSet,
    Templates,
    Tensors,
    TrainingClips,
    scheduled_inputs,
)
from posvc.models.streams import FeatureShortcut, JoinedStreams, masked_mean
from posvc.models.tag_shares import tag_shares
from posvc.models.transformer.layer import Layer
from posvc.models.transformer.planner import END, Planner
from posvc.models.transformer.prior import ESTIMATES, WordPrior
from posvc.models.transformer.settings import TransformerSettings
from posvc.text.tagsets import COARSE_TAGS

ANY_TAG = len(COARSE_TAGS)  # at every position of a caption that follows no template
TAGS_AHEAD = 4  # the tag of the word to be written, and of those after it
POSITIONS = 64  # Later ones count as the last.
UNSEEN_SHARE = 1e-3  # of a word's uses, under a tag that it never had


class Encoded(NamedTuple):
    summary: Tensor  # (V, S), added to every word
    priors: Tensor  # (V, ESTIMATES, W)
    memory: Tensor  # (V, layers, ESTIMATES + T, 2 S)
    seen: Tensor  # (V, ESTIMATES + T)


class Transformer(SyntaxModel):
    tags = TagSet(COARSE_TAGS, END, lambda caption: caption.coarse)
    takes_syntax = obeys = slow_search = True
    tag_prior: Tensor  # (tags + 1, W): the logarithm of each word's share under each tag

    def __init__(
        self, settings: TransformerSettings, widths: Sequence[int], vocabulary_size: int
    ) -> None:
        super().__init__()
        self.settings, size, narrow = settings, settings.hidden_size, settings.embedding_size
        self.planner = Planner(widths)
        self.prior = WordPrior(settings, widths, vocabulary_size)
        self.register_buffer("tag_prior", torch.zeros(ANY_TAG + 1, vocabulary_size))
        self.streams = JoinedStreams(widths)
        self.see = FeatureShortcut(sum(widths), size, settings.feature_dropout)
        self.when = nn.Linear(1, size, bias=False)
        self.gists = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(narrow), nn.Linear(narrow, size)) for _ in range(ESTIMATES)
        )
        self.video_norm = nn.LayerNorm(size)
        self.words = nn.Linear(narrow, vocabulary_size)  # Its weights embed the words too.
        self.widen = nn.Linear(narrow, size, bias=False)
        self.embed_position = nn.Embedding(POSITIONS, size)
        self.embed_tag = nn.Embedding(TAGS_AHEAD * (ANY_TAG + 1), size)
        self.dropout = nn.Dropout(settings.dropout)
        layers = (Layer(size, settings.heads, settings.dropout) for _ in range(settings.layers))
        self.layers = nn.ModuleList(layers)
        self.norm = nn.LayerNorm(size)
        self.narrow = nn.Linear(size, narrow)
        self.trust = nn.Linear(size, ESTIMATES + 1)  # in each estimate, and in the tag
        nn.init.normal_(self.words.weight, std=narrow**-0.5)
        nn.init.normal_(self.embed_position.weight, std=0.2)
        nn.init.normal_(self.embed_tag.weight, std=0.2)
        nn.init.zeros_(self.when.weight)
        nn.init.zeros_(self.trust.weight)
        nn.init.constant_(self.trust.bias, 0.5)
        self.words.bias.data = -torch.arange(1.0, vocabulary_size + 1).log()  # Zipf's law

    def study(self, clips: TrainingClips) -> None:
        self.prior.add(clips)
        self.tag_prior[:ANY_TAG] = (tag_shares(clips.vocabulary) + UNSEEN_SHARE).log()

    def lent(self, video: Videos) -> Lent:
        (clips,), (weights,) = self.prior.neighbours(video)
        return self.prior.lent(clips, self.settings.lent_weight * weights)

    def pos_modules(self) -> Sequence[str]:
        return ("planner",)

    def tag_logits(self, videos: Videos, captions: Captions) -> Tensor:
        logits: Tensor = self.planner(videos, captions.video, captions.tags)
        return logits[captions.mask]

    @torch.no_grad()
    def complete(self, videos: Videos, prefixes: Templates) -> list[list[int]]:
        return self.planner.complete(videos, prefixes)

    def template_decoder(self, videos: Videos) -> ModelDecoder:
        return self.planner.decoder(videos)

    def trace(
        self, videos: Videos, captions: Captions, templates: Templates | None = None
    ) -> dict[str, Tensor]:
        return {}

    def word_logits(self, videos: Videos, captions: Captions, sampling: float = 0.0) -> Tensor:
        encoded, real, rows = self._encode(videos), captions.mask, captions.video
        tags, previous = self._told_tags(captions), captions.previous
        if sampling:
            decoder = self._decoder(Encoded(*(part[rows].detach() for part in encoded)), tags)
            previous = scheduled_inputs(decoder, captions, sampling)
        caption, position = real.nonzero().unbind(1)  # each (M,)
        ahead = _ahead(tags, caption, position)
        states = self._inputs(previous[real], position, ahead, encoded.summary[rows[caption]])
        for layer, memory in zip(self.layers, encoded.memory.unbind(1), strict=True):
            states = layer(states, real, memory[rows], encoded.seen[rows])
        states = self.norm(states)
        # Each position mixes three rows of one table, and no (M, 3, W) tensor is ever made.
        table = torch.cat([self.tag_prior, encoded.priors.flatten(0, 1)])
        first = len(self.tag_prior) + ESTIMATES * rows[caption]
        picked = torch.stack([*(first + n for n in range(ESTIMATES)), ahead[:, 0]], 1)
        priors = embedding_bag(picked, table, mode="sum", per_sample_weights=self.trust(states))
        return priors.add_(self.words(self.narrow(states)))

    @torch.no_grad()
    def decoder(self, videos: Videos, templates: Templates | None = None) -> ModelDecoder:
        rows = [[ANY_TAG]] * len(videos) if templates is None else [[*t, END] for t in templates]
        return self._decoder(self._encode(videos), padded(rows, END).to(self.tag_prior.device))

    def _decoder(self, encoded: Encoded, tags: Tensor) -> ModelDecoder:
        """The state is each layer's cache of keys and values."""
        cache = encoded.memory[:, :1, :0]
        return ModelDecoder(self._advance, (tags, *encoded), (cache,) * len(self.layers))

    def _advance(
        self, context: Tensors, state: Tensors, previous: Tensor, position: int
    ) -> tuple[Tensor, Tensors]:
        tags, summary, priors, memory, seen = context
        rows, caches = torch.arange(len(tags), device=tags.device), []
        positions = torch.full_like(rows, position)
        ahead = _ahead(tags, rows, positions)
        states = self._inputs(previous, positions[:, None], ahead[:, None], summary[:, None])
        for layer, cache, video in zip(self._layers, state, memory.unbind(1), strict=True):
            states, cache = layer.step(states, cache, video, seen)
            caches.append(cache)
        states, table = self.norm(states), torch.cat([priors, self.tag_prior[ahead[:, :1]]], 1)
        return self.words(self.narrow(states)).baddbmm_(self.trust(states), table), (*caches,)

    @property
    def _layers(self) -> list[Layer]:
        return [layer for layer in self.layers if isinstance(layer, Layer)]

    def _encode(self, videos: Videos) -> Encoded:
        """The video's tokens are its steps, and the gist of the words that each prior favours."""
        values, mask = self.streams(videos)
        times = (mask.cumsum(1) - 0.5) / mask.sum(1, keepdim=True) - 0.5
        steps = self.see(values) + self.when(times[..., None])  # (V, T, S)
        expected, priors = self.prior(videos)
        favoured = linear(expected * priors.relu(), self.words.weight.T).unbind(1)
        gists = torch.stack([gist(x) for gist, x in zip(self.gists, favoured, strict=True)], 1)
        tokens = self.video_norm(torch.cat([gists, steps], 1))
        memory = torch.stack([layer.remember(tokens) for layer in self._layers], 1)
        summary = masked_mean(steps, mask) + gists.mean(1)
        return Encoded(summary, priors, memory, pad(mask, (ESTIMATES, 0), value=True))

    def _inputs(self, words: Tensor, positions: Tensor, ahead: Tensor, summary: Tensor) -> Tensor:
        embedded = nn.functional.embedding(words, self.words.weight) * self.words.in_features**0.5
        slots = (ANY_TAG + 1) * torch.arange(TAGS_AHEAD, device=words.device)
        place = self.embed_position(positions.clamp(max=POSITIONS - 1))
        told = place + self.embed_tag(ahead + slots).sum(-2) + summary
        inputs: Tensor = self.dropout(self.widen(embedded) + told)
        return inputs

    def _told_tags(self, captions: Captions) -> Tensor:
        """(N, L). In training, only a share of the captions are told their own."""
        if captions.tags is None:
            return torch.full_like(captions.words, ANY_TAG)
        share = self.settings.asked_share if self.training else 1.0
        unasked = torch.rand(len(captions.tags), 1, device=captions.tags.device) >= share
        return captions.tags.masked_fill(~captions.mask, END).masked_fill(unasked, ANY_TAG)


def _ahead(tags: Tensor, rows: Tensor, positions: Tensor) -> Tensor:
    """(M, TAGS_AHEAD), from each position on. A row's last tag stands for all that come later."""
    places = positions[:, None] + torch.arange(TAGS_AHEAD, device=tags.device)
    return tags[rows[:, None], places.clamp(max=tags.shape[1] - 1)]
