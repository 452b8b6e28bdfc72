"""GFN as a whole: which syntax guides a caption, in training and when asked."""

from collections.abc import Sequence

import torch
from torch import Tensor

from posvc.models.batch import Captions, Videos, padded
from posvc.models.gfn.attention import AttentionMemory
from posvc.models.gfn.contrast import ContrastDecoder
from posvc.models.gfn.description import ANY_TAG, DescriptionGenerator, Guide
from posvc.models.gfn.encoder import GatedFusion
from posvc.models.gfn.pos import END, PosGenerator
from posvc.models.gfn.settings import GfnSettings
from posvc.models.interface import (
    Decoder,
    ModelDecoder,
    SyntaxModel,
    TagSet,
    Templates,
    Tensors,
    scheduled_inputs,
)
from posvc.models.recording import Pool
from posvc.text.tagsets import COARSE_TAGS


class Gfn(SyntaxModel):
    tags = TagSet(COARSE_TAGS, END, lambda caption: caption.coarse)

    def __init__(self, settings: GfnSettings, widths: Sequence[int], vocabulary_size: int) -> None:
        super().__init__()
        settings.check_streams(len(widths))
        self.guidance = settings.guidance
        self.takes_syntax, self.obeys = settings.takes_syntax, self.guidance == "control"
        self.unasked_share = 1 - settings.asked_share
        self.contrast = settings.contrast if self.obeys else 0.0
        if self.guidance != "none":
            self.pos = PosGenerator(settings, widths)
        self.encoder = GatedFusion(widths, settings.hidden_size, settings)
        self.description = DescriptionGenerator(settings, vocabulary_size)

    def use_cuda_graphs(self) -> None:
        pool = Pool()
        self.description.use_cuda_graphs(pool)
        if self.guidance != "none":
            self.pos.use_cuda_graphs(pool)

    def pos_modules(self) -> Sequence[str]:
        return () if self.guidance == "none" else ("pos",)

    def tag_logits(self, videos: Videos, captions: Captions) -> Tensor:
        """For Eq. 11."""
        assert captions.tags is not None
        encoded = self.pos.encode(videos)
        return self.pos.logits(encoded, captions.video, captions.tags, captions.lengths)

    def word_logits(self, videos: Videos, captions: Captions, sampling: float = 0.0) -> Tensor:
        """For Eq. 13."""
        values, mask = self.encoder(videos)
        if self.guidance == "control" and captions.tags is not None:
            guide = self._own_guide(videos, captions, captions.tags)
        else:
            guide = self._guide(videos, None).of(captions.video)
        previous = captions.previous
        if sampling:
            with torch.no_grad():
                rows = captions.video
                decoder = self.description.decoder(values[rows], mask[rows], guide)
            previous = scheduled_inputs(decoder, captions, sampling)
        return self.description(values, mask, captions, previous, guide)[0]

    @torch.no_grad()
    def decoder(self, videos: Videos, templates: Templates | None = None) -> Decoder:
        values, mask = self.encoder(videos)
        decoder = self.description.decoder(values, mask, self._guide(videos, templates))
        if templates is None or not self.contrast:
            return decoder
        unasked = self.description.decoder(values, mask, self._guide(videos, None))
        return ContrastDecoder(decoder, unasked, self.contrast)

    @torch.no_grad()
    def complete(self, videos: Videos, prefixes: Templates) -> list[list[int]]:
        """Let the POS generator go on from each video's first tags (section 4.6)."""
        forced = padded(prefixes, -1).to(videos.streams[0].device)
        return self.pos.plan(self.pos.encode(videos), forced).templates()

    def template_decoder(self, videos: Videos) -> ModelDecoder:
        def advance(
            context: Tensors, state: Tensors, previous: Tensor, position: int
        ) -> tuple[Tensor, Tensors]:
            logits, hidden, cell = self.pos.step(AttentionMemory(*context), previous, *state)
            return logits, (hidden, cell)

        memory, hidden, cell = self.pos.encode(videos)
        return ModelDecoder(advance, memory, (hidden[:, None], cell[:, None]))

    def predicted_tags(self, videos: Videos, captions: Captions) -> list[list[int]]:
        nothing: list[list[int]] = [[] for _ in range(len(videos))]
        plans = nothing if self.guidance == "none" else self.complete(videos, nothing)
        return [plans[video] for video in captions.video.tolist()]

    @torch.no_grad()
    def trace(
        self, videos: Videos, captions: Captions, templates: Templates | None = None
    ) -> dict[str, Tensor]:
        """Eq. 10's weights (N, L, T)."""
        guide = self._guide(videos, templates).of(captions.video)
        _, weights = self.description(*self.encoder(videos), captions, captions.previous, guide)
        attention = weights.new_zeros(*captions.words.shape, weights.shape[1])
        return {"attention": attention.index_put((captions.mask,), weights)}

    @torch.no_grad()
    def _guide(self, videos: Videos, templates: Templates | None) -> Guide:
        """One row per video."""
        device = videos.streams[0].device
        unasked = torch.full((len(videos), 1), ANY_TAG, device=device)
        if self.guidance == "none":
            return Guide(torch.empty(len(videos), 0, device=device), unasked)
        encoded = self.pos.encode(videos)
        if templates is None:
            return Guide(self.pos.plan(encoded).psi, unasked)
        tags = padded([[*template, END] for template in templates], END).to(device)
        rows = torch.arange(len(videos), device=device)
        return Guide(self.pos.summarise(encoded, rows, tags, (tags != END).sum(1) + 1), tags)

    @torch.no_grad()
    def _own_guide(self, videos: Videos, captions: Captions, tags: Tensor) -> Guide:
        """One row per caption: its own tags, which teaches obedience, or none, as when unasked."""
        encoded = self.pos.encode(videos)
        own = self.pos.summarise(encoded, captions.video, tags, captions.lengths)
        predicted = self.pos.plan(encoded).psi[captions.video]
        share = self.unasked_share if self.training else 0.0
        unasked = torch.rand(len(tags), 1, device=tags.device) < share
        return Guide(
            torch.where(unasked, predicted, own),
            tags.masked_fill(~captions.mask, END).masked_fill(unasked, ANY_TAG),
        )
