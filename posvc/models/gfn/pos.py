"""The POS sequence generator (Eq. 5-7), which plans a caption's tags and sums them up as psi."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from posvc.models.batch import Videos, shifted
from posvc.models.gfn.attention import AttendingLstm, AttentionMemory, Packing
from posvc.models.gfn.encoder import GatedFusion
from posvc.models.gfn.settings import GfnSettings
from posvc.models.graphs import Playback, Replay
from posvc.models.recording import Pool
from posvc.models.streams import masked_mean
from posvc.text.tagsets import COARSE_END, COARSE_TAGS

END = COARSE_TAGS.index(COARSE_END)  # it also stands before the first tag
LONGEST_PLAN = 28  # the paper's longest sentence


class EncodedVideos(NamedTuple):
    memory: AttentionMemory
    hidden: Tensor  # (V, size)
    cell: Tensor


class PredictedTags(NamedTuple):
    tags: Tensor  # (V, L), filled up with END
    psi: Tensor  # (V, size)

    def templates(self) -> list[list[int]]:
        return [[tag for tag in row if tag != END] for row in self.tags.tolist()]


class PosGenerator(nn.Module):
    def __init__(self, settings: GfnSettings, widths: Sequence[int]) -> None:
        super().__init__()
        size = settings.pos_hidden_size
        self.encoder = GatedFusion(widths, size, settings)
        self.first_state = nn.Linear(size, 2 * size)
        self.embed = nn.Embedding(len(COARSE_TAGS), settings.embedding_size)
        self.lstm = AttendingLstm(settings.embedding_size, 0, size, settings)
        self.dropout = nn.Dropout(settings.dropout)
        self.output = nn.Linear(size, len(COARSE_TAGS))
        self._playback: Playback | None = None

    def use_cuda_graphs(self, pool: Pool) -> None:
        self.lstm.replay, self._playback = Replay(self.lstm, pool), Playback(self, pool)

    def encode(self, videos: Videos) -> EncodedVideos:
        values, mask = self.encoder(videos)
        hidden, cell = self.first_state(masked_mean(values, mask)).chunk(2, -1)
        return EncodedVideos(self.lstm.remember(values, mask), hidden, cell)

    def step(
        self, memory: AttentionMemory, previous: Tensor, hidden: Tensor, cell: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Eq. 5: tags (V, K) and states (V, K, size) -> logits (V, K, tags) and next states."""
        no_cue = hidden[..., :0]
        hidden, cell, _ = self.lstm.step(memory, self.embed(previous), no_cue, hidden, cell)
        return self.output(hidden), hidden, cell

    def logits(
        self, encoded: EncodedVideos, video: Tensor, tags: Tensor, lengths: Tensor
    ) -> Tensor:
        """Eq. 12's factors (M, tags), for N sequences `tags` that end in END."""
        return self.output(self.dropout(self._states(encoded, video, tags, lengths)))

    def summarise(
        self, encoded: EncodedVideos, video: Tensor, tags: Tensor, lengths: Tensor
    ) -> Tensor:
        """Psi (N, size): the state after each sequence's last tag before END."""
        return self._states(encoded, video, tags, lengths)[lengths.cumsum(0) - 1]

    def plan(self, encoded: EncodedVideos, prefixes: Tensor | None = None) -> PredictedTags:
        """The likeliest tag at each step, but where `prefixes` (V, P) is not negative (4.6)."""
        memory, hidden, cell = encoded
        forced = hidden[:, :0].long() if prefixes is None else prefixes
        inputs = forced, hidden[:, None], cell[:, None], *memory
        if prefixes is None and self._playback and self._playback.works:
            return PredictedTags(*self._playback("plan", partial(self._plan, True), *inputs))
        return self._plan(False, *inputs)

    def _plan(
        self, fixed: bool, forced: Tensor, hidden: Tensor, cell: Tensor, *memory: Tensor
    ) -> PredictedTags:
        tag = torch.full(hidden.shape[:2], END, device=hidden.device)  # (V, 1)
        psi, ended, tags = hidden, torch.zeros_like(tag, dtype=torch.bool), []
        for position in range(LONGEST_PLAN + 1):
            logits, hidden, cell = self.step(AttentionMemory(*memory), tag, hidden, cell)
            psi = torch.where(ended[..., None], psi, hidden)
            if position == 0:
                logits[..., END].fill_(-torch.inf)
            tag = logits.argmax(-1)
            if position < forced.shape[1]:
                tag = torch.where(forced[:, position, None] < 0, tag, forced[:, position, None])
            if position == LONGEST_PLAN:
                tag = torch.full_like(tag, END)
            ended = ended | (tag == END)
            tags.append(tag.masked_fill(ended, END))
            if not fixed and ended.all():
                break
        return PredictedTags(torch.cat(tags, 1), psi[:, 0])

    def _states(
        self, encoded: EncodedVideos, video: Tensor, tags: Tensor, lengths: Tensor
    ) -> Tensor:
        packing = Packing(lengths, tags.shape[1])
        video = video[packing.order]
        inputs = self.embed(packing.pack(shifted(tags, END)))
        hidden, cell = encoded.hidden[video], encoded.cell[video]
        no_cue = hidden[:, :0]
        return self.lstm.run(encoded.memory.of(video), packing, inputs, no_cue, hidden, cell)[0]
