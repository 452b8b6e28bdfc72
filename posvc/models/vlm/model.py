"""The captioner: a prompt with the video's tokens, perhaps the caption's tags, then the caption."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn

from posvc.errors import PosvcError
from posvc.models.batch import Captions, Videos, padded
from posvc.models.family import Pretrained
from posvc.models.interface import ModelDecoder, SyntaxModel, TagSet, Templates, scheduled_inputs
from posvc.models.vlm.answer import Answer
from posvc.models.vlm.decoder import TreeDecoder
from posvc.models.vlm.language import LanguageModel
from posvc.models.vlm.layout import NO_CUE, Input, Layout, Tree
from posvc.models.vlm.planner import END, TagCounts
from posvc.models.vlm.settings import VlmSettings
from posvc.models.vlm.tokens import Tokens
from posvc.text.tagsets import COARSE_TAGS
from posvc.text.vocabulary import EOS

Template = Sequence[int] | None  # None asks for no syntax


class Vlm(SyntaxModel):
    """Its `state_dict` holds only what training changes. The rest comes from the checkpoint."""

    tags = TagSet(COARSE_TAGS, END, lambda caption: caption.coarse)
    slow_search = always_strict = True
    begins_word: Tensor  # (W,)

    def __init__(self, settings: VlmSettings, width: int, base: Pretrained) -> None:
        super().__init__()
        self.settings, self.tokens = settings, Tokens(base)
        self.takes_syntax = self.obeys = settings.takes_syntax
        self.language = LanguageModel(settings, base, self.tokens.order)
        if width != (expected := self.tokens.per_frame * self.language.head.shape[1]):
            raise PosvcError(
                f"{base.backbone.model} reads {expected:,} channels a frame, and these features "
                f"have {width:,}. Make them with that checkpoint's own vision tower."
            )
        self._prompts: dict[int, list[int]] = {}  # by the number of frames
        self.answer = Answer(settings, self.tokens)
        self._begins_word = [text.startswith(" ") for text in self.tokens.texts]
        self.register_buffer("begins_word", torch.tensor(self._begins_word), persistent=False)
        if self.takes_syntax:
            self.planner = TagCounts()
            # Each cue starts as the tag's name. Counting along the prompt is much slower to learn.
            named = [self.tokens.encode(f" {tag.lower()}") for tag in COARSE_TAGS]
            named[END] = [EOS]
            cues = [self.language.embed(torch.tensor(ids)).float().mean(0) for ids in named]
            self.cues = nn.Parameter(torch.stack(cues).detach())
        self._frozen = {name for name, p in self.named_parameters() if not p.requires_grad}
        self.register_state_dict_post_hook(_drop_frozen)
        self.register_load_state_dict_post_hook(_miss_no_frozen)

    def begin_stage(self, stage: str) -> Iterator[nn.Parameter]:
        return (parameter for parameter in self.parameters() if parameter.requires_grad)

    def word_logits(self, videos: Videos, captions: Captions, sampling: float = 0.0) -> Tensor:
        previous = captions.previous
        if sampling:
            decoder = self.decoder(videos)
            decoder.select(captions.video)
            previous = scheduled_inputs(decoder, captions, sampling)
        trees, rows, columns = self._trees(videos), [], []
        each = captions.video.tolist(), previous.tolist(), captions.lengths.tolist()
        for row, ids, length, template in zip(*each, self._templates(captions), strict=True):
            rows += [row] * length
            columns += trees[row].add(self._path(template, ids[1:length]))[-length:]
        layout = Layout.of(trees, previous.device)
        states, _ = self.language(self._inputs(videos, layout), layout.sees)
        return self.logits(states[rows, columns])

    @torch.no_grad()
    def decoder(self, videos: Videos, templates: Templates | None = None) -> TreeDecoder:
        asked: Sequence[Template] = [None] * len(videos) if templates is None else templates
        trees, device = self._trees(videos), videos.streams[0].device
        last = [tree.add(self._path(t, []))[-1] for tree, t in zip(trees, asked, strict=True)]
        layout, rows = Layout.of(trees, device), list(range(len(videos)))
        states, kept = self.language(self._inputs(videos, layout), layout.sees, keep=True)
        cues = padded([_cues(template) for template in asked], 1 + END).to(device)
        sees, first = layout.sees[rows, last][:, None], states[rows, last][:, None]
        begun = torch.zeros_like(cues[:, :1])
        return TreeDecoder(self, kept, sees, cues, begun, begun == 0, first)

    def complete(self, videos: Videos, prefixes: Templates) -> list[list[int]]:
        return [self.planner.complete(prefix) for prefix in prefixes]

    def template_decoder(self, videos: Videos) -> ModelDecoder:
        return self.planner.decoder(len(videos))

    def trace(
        self, videos: Videos, captions: Captions, templates: Templates | None = None
    ) -> dict[str, Tensor]:
        return {}

    def embed(self, tokens: Tensor, cues: Tensor) -> Tensor:
        inputs = self.language.embed(tokens).float()
        if not self.takes_syntax:
            return inputs
        return inputs + nn.functional.embedding(cues, nn.functional.pad(self.cues, (0, 0, 1, 0)))

    def logits(self, states: Tensor) -> Tensor:
        logits = self.language.logits(states)
        return self.answer.one_sentence(logits) if self.settings.tuning == "none" else logits

    def _trees(self, videos: Videos) -> list[Tree]:
        counts, texts = videos.lengths[0].tolist(), (self.settings.prompt, self.settings.lead_in)
        for frames in set(counts) - self._prompts.keys():
            self._prompts[frames] = self.tokens.prompt(frames, *texts)
        return [Tree(self._prompts[frames]) for frames in counts]

    def _inputs(self, videos: Videos, layout: Layout) -> Tensor:
        """(V, S, H)"""
        inputs = self.embed(layout.tokens, layout.cues)
        return inputs.masked_scatter(layout.images[..., None], videos.streams[0][videos.mask])

    def _path(self, template: Template, ids: Sequence[int]) -> list[Input]:
        """What follows the prompt: the tags, and then each token with the next word's tag."""
        if template is None:
            return [Input(token) for token in ids]
        names = "".join(f" {COARSE_TAGS[tag].lower()}" for tag in template)
        *asked, colon = self.tokens.encode(f"{names}:")
        begun, cues = accumulate((self._begins_word[i] for i in ids), initial=0), _cues(template)
        cued = (cues[min(count, len(template))] for count in begun)
        return [*map(Input, asked), *map(Input, [colon, *ids], cued)]

    def _templates(self, captions: Captions) -> list[Template]:
        """In training, a share of the captions have theirs."""
        if captions.tags is None or not self.takes_syntax:
            return [None] * len(captions.video)
        own = [tags[: tags.index(END)] for tags in captions.tags.tolist()]
        if not self.training:
            return [*own]
        self.planner.add(own)
        drawn = (torch.rand(len(own)) < self.settings.tagged_share).tolist()
        return [tags if tagged else None for tags, tagged in zip(own, drawn, strict=True)]


def _cues(template: Template) -> list[int]:
    return [NO_CUE] if template is None else [1 + tag for tag in (*template, END)]


def _drop_frozen(model: Vlm, weights: dict[str, Tensor], prefix: str, metadata: Any) -> None:
    for name in model._frozen:
        del weights[prefix + name]


def _miss_no_frozen(model: Vlm, keys: Any) -> None:
    keys.missing_keys[:] = [name for name in keys.missing_keys if name not in model._frozen]
