"""What training, search and the report ask of a captioning model.

Shapes: V videos, K hypotheses per video, N captions of at most L positions, M real positions in
all of them, W words in the vocabulary.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, ClassVar, NamedTuple, Protocol, TypeGuard

import torch
from torch import Tensor, nn

from posvc.metrics.cider import CiderD, Floats
from posvc.models.batch import Captions, Videos
from posvc.models.graphs import Playback, filled_up
from posvc.text.tagged import TaggedCaption
from posvc.text.vocabulary import BOS, Vocabulary

Tensors = tuple[Tensor, ...]
Ids = tuple[int, ...]  # a caption, without EOS
Templates = Sequence[Sequence[int]]  # for each video, tag ids, without the tag of EOS


@dataclass(frozen=True)
class TagSet:
    """The tags that a model learns from. A tag's id is its place in `names`."""

    names: tuple[str, ...]
    end: int  # the tag of the word EOS
    of: Callable[[TaggedCaption], Sequence[str]]


class TrainingClips(NamedTuple):
    """The training split, for `CaptionModel.study`."""

    videos: Iterator[Videos]  # in batches on the CPU, read as they are taken
    captions: Sequence[Sequence[TaggedCaption]]  # of each of those clips, in their order
    vocabulary: Vocabulary
    recipes: Sequence[Mapping[str, Any]]  # of each stream's features, as JSON data


class Lent(NamedTuple):
    """Captions that people wrote of clips like a video, for `CaptionModel.lent`."""

    captions: Sequence[Ids]
    weights: Floats  # of each, where all of the model's own samples together weigh 1
    cider: CiderD  # with the document frequencies of the training captions' ids


class Probe(NamedTuple):
    """A batch of validation references, for `CaptionModel.diagnose`."""

    captions: Captions
    videos: Videos
    other_videos: Videos  # another clip's in place of each


@dataclass(frozen=True)
class Diagnostic:
    """A figure that tells whether a part of a trained model does its job."""

    title: str
    value: float
    about: str


class Decoder(Protocol):
    """Captions in the making. It starts with one hypothesis per video."""

    @property
    def start(self) -> Tensor:
        """(V, 1), BOS for each video."""

    def step(self, previous: Tensor) -> Tensor:
        """Read each hypothesis's last word (V, K); give the next one's log-probabilities."""

    def select(self, videos: Tensor) -> None:
        """Go on with these videos only. A video may be named several times."""

    def branch(self, parents: Tensor) -> None:
        """Let hypothesis k of video v go on from its hypothesis `parents[v, k]`."""


@dataclass
class ModelDecoder:
    """The decoder of one model, made of its step function and its tensors."""

    # (context, state, previous words (V, K), position) -> logits (V, K, W), next state
    advance: Callable[[Tensors, Tensors, Tensor, int], tuple[Tensor, Tensors]]
    context: Tensors  # each (V, ...): fixed, and shared by a video's hypotheses
    state: Tensors  # each (V, K, ...), with K = 1 at first
    position: int = 0
    playback: Playback | None = None  # for an `advance` that never waits for the device

    @property
    def start(self) -> Tensor:
        return self.state[0].new_full((len(self.state[0]), 1), BOS, dtype=torch.long)

    def step(self, previous: Tensor) -> Tensor:
        logits, self.state = self.advance(self.context, self.state, previous, self.position)
        self.position += 1
        return logits.float().log_softmax(-1)

    def select(self, videos: Tensor) -> None:
        self.context = tuple(part[videos] for part in self.context)
        self.state = tuple(part[videos] for part in self.state)

    def branch(self, parents: Tensor) -> None:
        videos = torch.arange(len(parents), device=parents.device)[:, None]
        self.state = tuple(part[videos, parents] for part in self.state)


def looped(
    decoder: Decoder, loop: Callable[..., Tensors], *tensors: Tensor, **settings: Any
) -> Tensors:
    """`loop(decoder, fixed, *tensors, **settings)`, as one CUDA graph if the decoder has them.

    With `fixed`, the loop must keep every row to the last word. All tensors are (V, ...).
    """
    if not _has_graphs(decoder):
        return loop(decoder, False, *tensors, **settings)
    assert decoder.playback
    advance, position = decoder.advance, decoder.position
    states, others = len(decoder.context), len(decoder.context) + len(decoder.state)

    def whole(*inputs: Tensor) -> Tensors:
        fresh = ModelDecoder(advance, inputs[:states], inputs[states:others], position)
        return loop(fresh, True, *inputs[others:], **settings)

    name = advance, position, loop, *settings.items()
    return decoder.playback(name, whole, *decoder.context, *decoder.state, *tensors)


def _has_graphs(decoder: Decoder) -> TypeGuard[ModelDecoder]:
    return isinstance(decoder, ModelDecoder) and bool(decoder.playback and decoder.playback.works)


class CaptionModel(nn.Module, ABC):
    """A captioner. With `word_logits` and `decoder` it is whole; the rest is optional."""

    tags: ClassVar[TagSet | None] = None

    @abstractmethod
    def word_logits(self, videos: Videos, captions: Captions, sampling: float = 0.0) -> Tensor:
        """Teacher-forced (M, W), for the targets `captions.words[captions.mask]`.

        `sampling` is the share of input words that the model draws itself (scheduled sampling).
        """

    @abstractmethod
    def decoder(self, videos: Videos) -> Decoder:
        """Encode the videos, ready for the first word."""

    def study(self, clips: TrainingClips) -> None:
        """Called before the stage that learns words, to fill buffers from the training split.

        A buffer that is built with no rows may have any number of them in a model folder.
        """

    def lent(self, video: Videos) -> Lent | None:
        """Captions that vote beside the model's samples when one video's is chosen by consensus."""
        return None

    def trace(self, videos: Videos, captions: Captions) -> dict[str, Tensor]:
        """What the model did at each word: its family's signals by name, each (N, L, ...)."""
        return {}

    def diagnose(self, probes: Iterable[Probe]) -> Iterable[Diagnostic]:
        """Called when a stage that writes captions ends. The report shows the figures."""
        return ()

    def tag_logits(self, videos: Videos, captions: Captions) -> Tensor:
        """For a POS stage: teacher-forced (M, tags), for `captions.tags[captions.mask]`."""
        raise NotImplementedError(f"{type(self).__name__} has a POS stage but no tag_logits")

    def predicted_tags(self, videos: Videos, captions: Captions) -> list[list[int]]:
        """For each generated caption, the tags that guided it, without the tag of EOS."""
        return [[] for _ in captions.video]

    def use_cuda_graphs(self) -> None:
        """Called before a split is trained on or captioned on a GPU, if a model gains by them."""

    def pos_modules(self) -> Sequence[str]:
        """The names of the child modules that the POS stage trains and hands on."""
        return ()

    def frozen_modules(self) -> Sequence[str]:
        """Those of `pos_modules` that later stages leave alone."""
        return self.pos_modules()

    def begin_stage(self, stage: str) -> Iterator[nn.Parameter]:
        """Freeze what `stage` ("pos", "xe" or "scst") does not train, and yield the rest."""
        for name, child in self.named_children():
            in_pos, frozen = name in self.pos_modules(), name in self.frozen_modules()
            child.requires_grad_(in_pos if stage == "pos" else not frozen)
        return (parameter for parameter in self.parameters() if parameter.requires_grad)

    def train(self, mode: bool = True) -> "CaptionModel":
        """A frozen part keeps its batch statistics, and drops nothing out."""
        super().train(mode)
        for child in self.children():
            trained = [parameter.requires_grad for parameter in child.parameters()]
            if trained and not any(trained):
                child.eval()
        return self

    def load_pos_stage(self, weights: Mapping[str, Tensor]) -> None:
        """Take the POS part from the weights of a model that may differ in all the rest."""
        for name in self.pos_modules():
            prefix = f"{name}."
            own = {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}
            self.get_submodule(name).load_state_dict(own)

    def word_log_probs(self, videos: Videos, captions: Captions) -> Tensor:
        """(N, L), the log-probability of each word, and zero at padding."""
        mask = captions.mask
        logits = self.word_logits(videos, captions).float()
        losses = nn.functional.cross_entropy(logits, captions.words[mask], reduction="none")
        return losses.new_zeros(mask.shape).masked_scatter(mask, -losses)


class StepModel(CaptionModel):
    """A captioner that is written as one step, which serves training and search alike."""

    @abstractmethod
    def encode(self, videos: Videos) -> tuple[Tensors, Tensors]:
        """The context, each tensor (V, ...), and the first state, each (V, 1, ...)."""

    @abstractmethod
    def advance(
        self, context: Tensors, state: Tensors, previous: Tensor, position: int
    ) -> tuple[Tensor, Tensors]:
        """Read the last words (V, K). Give logits (V, K, W) and the next state (V, K, ...)."""

    def decoder(self, videos: Videos) -> ModelDecoder:
        return ModelDecoder(self.advance, *self.encode(videos))

    def word_logits(self, videos: Videos, captions: Captions, sampling: float = 0.0) -> Tensor:
        context, state, previous = self.teacher_inputs(videos, captions, sampling)
        steps = []
        for position, words in enumerate(previous.split(1, dim=1)):
            logits, state = self.advance(context, state, words, position)
            steps.append(logits)
        return torch.cat(steps, 1)[captions.mask]

    def teacher_inputs(
        self, videos: Videos, captions: Captions, sampling: float = 0.0
    ) -> tuple[Tensors, Tensors, Tensor]:
        """One row a caption: its video's context and first state, and its input words (N, L)."""
        decoder = self.decoder(videos)
        decoder.select(captions.video)
        context, state = decoder.context, decoder.state
        previous = scheduled_inputs(decoder, captions, sampling) if sampling else captions.previous
        return context, state, previous


class SyntaxModel(CaptionModel):
    """A captioner that can be asked for a syntax, in the tags that the vocabulary counts."""

    takes_syntax: bool  # as its settings say
    obeys: bool  # it was trained on each caption's own tags, and unasked is bound to none
    slow_search: ClassVar[bool] = False  # it is then searched once unasked, and tried on less
    always_strict: ClassVar[bool] = (
        False  # it would stray, so each place takes only its tag's words
    )

    @abstractmethod
    def decoder(self, videos: Videos, templates: Templates | None = None) -> Decoder:
        """With `templates`, they take the place of the predicted tags."""

    @abstractmethod
    def trace(
        self, videos: Videos, captions: Captions, templates: Templates | None = None
    ) -> dict[str, Tensor]: ...

    @abstractmethod
    def complete(self, videos: Videos, prefixes: Templates) -> list[list[int]]:
        """Each video's whole template, going on from its first tags."""

    @abstractmethod
    def template_decoder(self, videos: Videos) -> ModelDecoder:
        """Its `advance` reads tags and gives their logits. The end tag stands before the first."""


def device_of(model: nn.Module) -> torch.device:
    """A model that learns nothing may have only buffers."""
    return next(chain(model.parameters(), model.buffers())).device


@torch.no_grad()
def scheduled_inputs(decoder: Decoder, captions: Captions, share: float) -> Tensor:
    """`captions.previous`, with `share` of the words drawn from `decoder` (one video a caption)."""
    inputs = filled_up(captions.previous, 1) if _has_graphs(decoder) else captions.previous
    shares = torch.full((len(inputs),), share, device=inputs.device)
    return looped(decoder, _with_drawn_words, inputs, shares)[0][:, : captions.words.shape[1]]


def _with_drawn_words(decoder: Decoder, fixed: bool, inputs: Tensor, shares: Tensor) -> Tensors:
    inputs = inputs.clone()
    for position in range(1, inputs.shape[1]):
        probabilities = decoder.step(inputs[:, position - 1, None])[:, 0].exp()
        drawn = torch.multinomial(probabilities, 1)[:, 0]
        swap = torch.rand_like(shares) < shares
        inputs[:, position] = torch.where(swap, drawn, inputs[:, position])
    return (inputs,)
