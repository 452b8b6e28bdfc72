"""Any image-text-to-text checkpoint, as it was published: its own processor, template and passes.

A hypothesis has a pass and a cache of its own, since architectures batch their inputs differently.
"""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor, nn

from posvc.backbones.vision_tower_frames import frame_of
from posvc.backbones.vision_tower_network import load_checkpoint
from posvc.errors import PosvcError
from posvc.models.batch import Captions, Videos
from posvc.models.family import Pretrained
from posvc.models.interface import CaptionModel
from posvc.models.vlm.answer import Answer
from posvc.models.vlm.language import frozen_dtype
from posvc.models.vlm.settings import VlmSettings
from posvc.models.vlm.tokens import Tokens
from posvc.text.vocabulary import BOS, UNK

# Whatever the checkpoint's own generation_config.json says.
_ONE_ROW = {"num_beams": 1, "num_return_sequences": 1, "do_sample": False, "max_new_tokens": 1}
_CACHED = {"use_cache": True, "cache_implementation": "dynamic"}


@dataclass(frozen=True)
class Pass:
    """What transformers' own loop holds after it has read `ids`."""

    network: Any
    ids: Tensor  # (1, S), the checkpoint's
    arguments: dict[str, Any]
    logits: Tensor  # of the next token

    @classmethod
    def over(cls, network: Any, ids: Tensor, arguments: dict[str, Any], first: bool) -> Self:
        inputs = network.prepare_inputs_for_generation(
            ids, next_sequence_length=None if first else 1, is_first_iteration=first, **arguments
        )
        output = network(**inputs, return_dict=True)
        # Each architecture overrides this for its own masks and positions.
        arguments = network._update_model_kwargs_for_generation(
            output, dict(arguments), is_encoder_decoder=network.config.is_encoder_decoder
        )
        return cls(network, ids, arguments, output.logits[0, -1].float())

    def then(self, token: int) -> "Pass":
        """This uses up the cache."""
        ids = nn.functional.pad(self.ids, (0, 1), value=token)
        return self.over(self.network, ids, self.arguments, first=False)

    def copy(self) -> Self:
        return replace(
            self, arguments=self.arguments | {"cache": deepcopy(self.arguments["cache"])}
        )


def _first_pass(
    network: Any,
    input_ids: Tensor,
    logits_processor: Any,
    stopping_criteria: Any,
    generation_config: Any,
    **model_kwargs: Any,
) -> Pass:
    """Takes the place of `generate`'s loop, once that has prepared the inputs."""
    return Pass.over(network, input_ids, model_kwargs, first=True)


class WholeVlm(CaptionModel):
    """It reads frames, learns nothing, and so stores nothing."""

    order: Tensor  # (W,)

    def __init__(self, settings: VlmSettings, base: Pretrained) -> None:
        super().__init__()
        self.settings, self.name = settings, base.backbone.model
        if settings.tuning != "none":
            raise PosvcError(
                f"posvc cannot fine-tune the architecture of {self.name}. Give the experiment "
                "'architecture: {tuning: none}', or name a SmolVLM or Idefics3 checkpoint."
            )
        self.tokens = Tokens(base)
        self.answer = Answer(settings, self.tokens)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)  # random weights are not stored either
            dtype = frozen_dtype(settings.precision)
            self.network = load_checkpoint(base.backbone, base.folder, dtype).requires_grad_(False)
        self.register_buffer("order", torch.tensor(self.tokens.order), persistent=False)
        self.register_state_dict_post_hook(_store_nothing)
        self.register_load_state_dict_post_hook(lambda _, keys: keys.missing_keys.clear())

    def begin_stage(self, stage: str) -> Iterator[nn.Parameter]:
        return iter(())

    @torch.no_grad()
    def decoder(self, videos: Videos) -> "WholeDecoder":
        rows = [[self._prompted(videos, row)] for row in range(len(videos))]
        return WholeDecoder(self, rows, self.order.new_ones((len(rows), 1), dtype=torch.bool))

    @torch.no_grad()
    def word_logits(self, videos: Videos, captions: Captions, sampling: float = 0.0) -> Tensor:
        passes = []
        for row, ids, length in zip(captions.video, captions.words, captions.lengths, strict=True):
            passes.append(self._prompted(videos, int(row)))
            for token in self.order[ids[: length - 1]].tolist():
                passes.append(passes[-1].then(token))
        return self.logits(passes)

    def logits(self, passes: Iterable[Pass]) -> Tensor:
        """(passes, W). A head may have more rows than the tokenizer has tokens, or fewer."""
        theirs = torch.stack([each.logits for each in passes])[:, : self.tokens.size]
        missing = self.tokens.size + 1 - theirs.shape[1]
        padded = nn.functional.pad(theirs, (0, missing), value=-torch.inf)
        return self.answer.one_sentence(padded[:, self.order])

    def _prompted(self, videos: Videos, row: int) -> Pass:
        frames = [frame_of(vector) for vector in videos.streams[0][row, : videos.lengths[0][row]]]
        try:
            inputs = self.tokens.inputs(frames, self.settings.prompt, self.settings.lead_in)
            inputs = inputs.to(self.network.device, dtype=self.network.dtype)
            return self.network.generate(
                **inputs, **_ONE_ROW, **_CACHED, custom_generate=_first_pass
            )
        except torch.OutOfMemoryError:
            raise
        # Each processor and each template refuses in its own way.
        except Exception as error:
            reason = str(error).strip().partition("\n")[0]
            raise PosvcError(
                f"{self.name} refuses this prompt with {len(frames)} frames ({reason}). "
                "Try one frame, and a prompt without its special tokens."
            ) from error


@dataclass
class WholeDecoder:
    model: WholeVlm
    rows: list[list[Pass]]  # V of K
    empty: Tensor  # (V, K): nothing but spaces and punctuation so far
    begun: bool = False

    @property
    def start(self) -> Tensor:
        return torch.full((len(self.rows), 1), BOS, device=self.empty.device)

    @torch.no_grad()
    def step(self, previous: Tensor) -> Tensor:
        answer = self.model.answer
        if self.begun:
            self.empty = self.empty & answer.wordless[previous]
            self.rows = list(map(self._read, self.rows, previous.tolist()))
        self.begun = True
        logits = self.model.logits(each for row in self.rows for each in row)
        return answer.log_probs(logits.unflatten(0, previous.shape), self.empty)

    def select(self, videos: Tensor) -> None:
        chosen = videos.tolist()
        self.empty = self.empty[videos]
        self.rows = [
            [each.copy() if video in chosen[:place] else each for each in self.rows[video]]
            for place, video in enumerate(chosen)
        ]

    def branch(self, parents: Tensor) -> None:
        self.empty = self.empty.gather(1, parents)
        self.rows = [
            [row[k].copy() if k in chosen[:place] else row[k] for place, k in enumerate(chosen)]
            for row, chosen in zip(self.rows, parents.tolist(), strict=True)
        ]

    def _read(self, row: Sequence[Pass], ids: Sequence[int]) -> list[Pass]:
        """A hypothesis that has ended only fills its place."""
        tokens = self.model.tokens
        return [
            each.then(tokens.order[i]) if i > UNK and tokens.texts[i] else each
            for each, i in zip(row, ids, strict=True)
        ]


def _store_nothing(model: WholeVlm, weights: dict[str, Tensor], prefix: str, metadata: Any) -> None:
    weights.clear()
