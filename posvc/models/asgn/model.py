"""ASGN: the guider's tags decide which of 17 modules the decoder sees at each word.

Shapes: V videos, N captions of at most L positions, K captions per video, S = 17 tags, H = N_h,
W words in the vocabulary.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from posvc.models.asgn.describer import Describer
from posvc.models.asgn.diagnosis import diagnostics
from posvc.models.asgn.encoder import TAGS, Gist, PosModules
from posvc.models.asgn.guider import Guider
from posvc.models.asgn.settings import AsgnSettings
from posvc.models.batch import Captions, Videos
from posvc.models.graphs import Playback, Replay, filled_up
from posvc.models.interface import (
    CaptionModel,
    Diagnostic,
    ModelDecoder,
    Probe,
    TagSet,
    Tensors,
    scheduled_inputs,
)
from posvc.models.recording import Pool
from posvc.models.recurrent import SteppingLstm, real_positions
from posvc.text.tagsets import UNIVERSAL_END, UNIVERSAL_TAGS


@dataclass(frozen=True)
class Seating:
    """Gives each caption a seat beside its video, so that no map is copied per caption."""

    video: Tensor  # (N,)
    seat: Tensor  # (N,)
    shape: tuple[int, int]  # (V, K)

    @classmethod
    def of(cls, video: Tensor, videos: int) -> Self:
        seat = (video[:, None] == video).tril(-1).sum(1)
        return cls(video, seat, (videos, int(seat.max()) + 1))

    def by_video(self, rows: Tensor) -> Tensor:
        """(N, L, ...) -> (V, L, K, ...), with zeros in empty seats."""
        seated = rows.new_zeros(*self.shape, *rows.shape[1:])
        return seated.index_put_((self.video, self.seat), rows).transpose(1, 2).contiguous()

    def by_caption(self, seated: Tensor) -> Tensor:
        """(V, K, L, ...) -> (N, L, ...)."""
        return seated[self.video, self.seat]


class Asgn(CaptionModel):
    tags = TagSet(
        UNIVERSAL_TAGS, UNIVERSAL_TAGS.index(UNIVERSAL_END), lambda caption: caption.universal
    )

    def __init__(self, settings: AsgnSettings, widths: Sequence[int], vocabulary_size: int) -> None:
        super().__init__()
        hidden = settings.hidden_size
        self.guider = Guider(settings, widths, vocabulary_size) if settings.guider else None
        self.encoder = PosModules(settings, widths)
        self.embed = nn.Embedding(vocabulary_size, hidden)
        self.word_lstm = SteppingLstm(hidden, hidden)  # LSTM^w
        self.describer = Describer(settings)
        self.dropout = nn.Dropout(settings.dropout)
        self.classify = nn.Linear(hidden, vocabulary_size)
        # Ids are in order of frequency. Starting from Zipf's law spares the LSTMs from saturating
        # in the first steps just to say which words are common.
        self.classify.bias.data = -torch.arange(1.0, vocabulary_size + 1).log()
        self.gist = Gist(settings, widths) if settings.shortcuts else None
        self._replay: Replay | None = None
        self._playback: Playback | None = None

    def use_cuda_graphs(self) -> None:
        pool = Pool()
        self._replay, self._playback = Replay(self.describer, pool), Playback(self, pool)

    def pos_modules(self) -> Sequence[str]:
        return () if self.guider is None else ("guider",)

    def load_pos_stage(self, weights: Mapping[str, Tensor]) -> None:
        super().load_pos_stage(weights)
        if self.guider is not None:
            self.encoder.load_state_dict(self.guider.encoder.state_dict())

    def tag_logits(self, videos: Videos, captions: Captions) -> Tensor:
        """Eq. 1 and 2."""
        assert self.guider is not None, "only a model with a guider has a POS stage"
        summary = self.guider.summarise(videos)[captions.video]
        logits: Tensor = self.guider(summary, captions.previous, real_positions(captions))
        return logits[captions.mask]

    def word_logits(self, videos: Videos, captions: Captions, sampling: float = 0.0) -> Tensor:
        """Eq. 9."""
        previous = captions.previous
        if sampling:
            with torch.no_grad():
                decoder = self.decoder(videos)
            decoder.select(captions.video)
            previous = scheduled_inputs(decoder, captions, sampling)
        seating, real = Seating.of(captions.video, len(videos)), real_positions(captions)
        tags = self._tags(videos, captions.video, previous, real)
        gist = [part[captions.video] for part in self._gist(videos)]
        words = self._read(previous, gist, real)
        maps = self.encoder(videos)
        seated = None if real is None else seating.by_video(real)
        hidden = self._describe(maps, seating.by_video(tags), seating.by_video(words), seated)
        top = _with_shortcuts(seating.by_caption(hidden), words, gist)
        logits: Tensor = self.classify(self.dropout(top[captions.mask]))
        return logits

    def decoder(self, videos: Videos) -> ModelDecoder:
        maps = self.encoder(videos)
        context, first = self.describer.attention.prepare(maps), self.describer.first_state(maps)
        zeros = (torch.zeros_like(first[0]),) * 2
        context = *context, *self._gist(videos)
        state: tuple[Tensor, ...] = first + zeros
        if self.guider is not None:
            context, state = (*context, self.guider.summarise(videos)), state + zeros
        return ModelDecoder(self._advance, context, state, playback=self._playback)

    def predicted_tags(self, videos: Videos, captions: Captions) -> list[list[int]]:
        if self.guider is None:
            return super().predicted_tags(videos, captions)
        likeliest = self._tags(videos, captions.video, captions.previous).argmax(-1).tolist()
        return [row[: n - 1] for row, n in zip(likeliest, captions.lengths.tolist(), strict=True)]

    def trace(self, videos: Videos, captions: Captions) -> dict[str, Tensor]:
        seating = Seating.of(captions.video, len(videos))
        tags = self._tags(videos, captions.video, captions.previous)
        words = self._read(captions.previous, [part[captions.video] for part in self._gist(videos)])
        inputs = self.encoder(videos), seating.by_video(tags), seating.by_video(words)
        glimpses = [glimpse for _, glimpse in self.describer.unroll(*inputs)]
        steps = {
            "module_activations": [glimpse.modules.mean(-1) for glimpse in glimpses],
            "attention": [glimpse.weights for glimpse in glimpses if glimpse.weights is not None],
            "sentinel_gate": [glimpse.gate for glimpse in glimpses if glimpse.gate is not None],
        }
        trace = {
            name: seating.by_caption(torch.stack(values, 2))
            for name, values in steps.items()
            if values
        }
        return trace if self.guider is None else {**trace, "tag_probabilities": tags}

    def diagnose(self, probes: Iterable[Probe]) -> Iterable[Diagnostic]:
        if self.guider is None:
            return ()
        tags, own, swapped = [], [], []
        for captions, videos, other_videos in probes:
            assert captions.tags is not None
            tags.append(captions.tags[captions.mask])
            own.append(self._signals(videos, captions))
            swapped.append(self._signals(other_videos, captions))
        return diagnostics(torch.cat(tags), _joined(own), _joined(swapped))

    def _describe(self, maps: Tensor, tags: Tensor, words: Tensor, real: Tensor | None) -> Tensor:
        """As `Describer.forward`."""
        if not (self._replay and self._replay.applies):
            return self.describer(maps, tags, words, real)
        hidden = self._replay(filled_up(maps), filled_up(tags, 0, 1), filled_up(words, 0, 1))
        return hidden[: len(maps), :, : words.shape[1]]

    def _signals(self, videos: Videos, captions: Captions) -> dict[str, Tensor]:
        """The trace without its padding: each (M, ...)."""
        return {name: rows[captions.mask] for name, rows in self.trace(videos, captions).items()}

    def _tags(
        self, videos: Videos, video: Tensor, previous: Tensor, real: Tensor | None = None
    ) -> Tensor:
        """p_t for whole captions, (N, L, S)."""
        if self.guider is None:
            return self._equal_tags(previous)
        logits: Tensor = self.guider(self.guider.summarise(videos)[video], previous, real)
        return logits.softmax(-1)

    def _equal_tags(self, previous: Tensor) -> Tensor:
        return self.classify.weight.new_full((*previous.shape, TAGS), 1 / TAGS)

    def _gist(self, videos: Videos) -> Tensors:
        return () if self.gist is None else self.gist(videos)

    def _embedded(self, previous: Tensor, gist: Sequence[Tensor]) -> Tensor:
        words: Tensor = self.embed(previous)
        return words + gist[0] if gist else words

    def _read(self, previous: Tensor, gist: Sequence[Tensor], real: Tensor | None = None) -> Tensor:
        """h^w for whole captions, (N, L, H)."""
        words: Tensor = self.dropout(self.word_lstm.whole(self._embedded(previous, gist), real))
        return words

    def _advance(
        self, context: Tensors, state: Tensors, previous: Tensor, position: int
    ) -> tuple[Tensor, Tensors]:
        """One word of search. `state` holds those of LSTM^d, LSTM^w and, if any, LSTM^p."""
        own, guider_state = (state[0], state[1]), state[4:]
        if self.guider is None:
            tags = self._equal_tags(previous)
        else:
            tags, guider_state = self.guider.step(context[-1], previous, (state[4], state[5]))
            context = context[:-1]
        context, gist = (context, ()) if self.gist is None else (context[:-2], context[-2:])
        word_state = self.word_lstm.step(self._embedded(previous, gist), (state[2], state[3]))
        word = self.dropout(word_state[0])
        own = self.describer.step(context, tags, word, own)
        top = _with_shortcuts(own[0], word, gist)
        return self.classify(self.dropout(top)), (*own, *word_state, *guider_state)


def _with_shortcuts(hidden: Tensor, words: Tensor, gist: Sequence[Tensor]) -> Tensor:
    return hidden + words + gist[1] if gist else hidden


def _joined(batches: Sequence[Mapping[str, Tensor]]) -> dict[str, Tensor]:
    return {name: torch.cat([batch[name] for batch in batches]) for name in batches[0]}
