"""The checkpoint's language model, in posvc's ids, frozen but for what the tuning trains."""

from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn

from posvc.backbones.load import precision_problem
from posvc.backbones.vision_tower_network import load_checkpoint
from posvc.errors import PosvcError
from posvc.models.family import Pretrained
from posvc.models.vlm.settings import VlmSettings


class LanguageModel(nn.Module):
    def __init__(self, settings: VlmSettings, base: Pretrained, order: list[int]) -> None:
        """`order` gives the checkpoint's id for each of ours."""
        super().__init__()
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)  # random weights are not stored either
            whole = load_checkpoint(base.backbone, base.folder)
        self.layers = whole.model.text_model
        embedding, head = whole.get_input_embeddings().weight, whole.get_output_embeddings().weight
        if len(order) > len(head):
            raise PosvcError(
                f"The tokenizer in {base.folder} has {len(order):,} tokens, and the model only "
                f"{len(head):,}. Take both from one checkpoint."
            )
        self.layers.set_input_embeddings(nn.Embedding.from_pretrained(embedding.detach()[order]))
        self.head = nn.Parameter(head.detach()[order])
        self.requires_grad_(settings.tuning == "whole")
        self._adapted = settings.tuning == "lora"
        if self._adapted:
            from peft import LoraConfig, inject_adapter_in_model

            lora = LoraConfig(
                r=settings.rank, lora_alpha=settings.rank, target_modules="all-linear"
            )
            inject_adapter_in_model(lora, self.layers)
        self.dtype = frozen_dtype(settings.precision)
        # Not `to`, which would also round the rotary frequencies and what is trained.
        for parameter in self.parameters():
            if not parameter.requires_grad:
                parameter.data = parameter.data.to(self.dtype)

    def embed(self, tokens: Tensor) -> Tensor:
        return self.layers.get_input_embeddings()(tokens)

    def forward(
        self, inputs: Tensor, sees: Tensor, cache: Any = None, keep: bool = False
    ) -> tuple[Tensor, Any]:
        """The states (V, S, H) of `inputs` (V, S, H), and with `keep` their keys and values.

        `sees` (V, S, cached + S) marks each input's ancestors and itself.
        """
        mask = torch.zeros_like(sees, dtype=self.dtype).masked_fill(~sees, -torch.inf)
        with self._arithmetic():
            output = self.layers(
                inputs_embeds=inputs.to(self.head.dtype),
                attention_mask=mask[:, None],
                position_ids=sees.sum(-1) - 1,
                cache=cache,
                use_cache=keep,
            )
        return output.last_hidden_state, output.cache

    def logits(self, states: Tensor) -> Tensor:
        with self._arithmetic():
            return nn.functional.linear(states, self.head).float()

    def _arithmetic(self) -> ExitStack:
        stack, reduced = ExitStack(), self.dtype != torch.float32
        stack.enter_context(torch.autocast(self.head.device.type, torch.bfloat16, enabled=reduced))
        if reduced and self._adapted:  # peft would widen each input, for autocast to narrow it
            from peft.helpers import disable_input_dtype_casting

            stack.enter_context(disable_input_dtype_casting(self.layers))
        return stack


def frozen_dtype(precision: str) -> torch.dtype:
    """Never float16, in which gradients would need scaling."""
    reduced = precision == "auto" and not precision_problem("bfloat16")
    return torch.bfloat16 if reduced else torch.float32
