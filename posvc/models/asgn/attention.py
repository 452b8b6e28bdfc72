"""What the decoder sees of the video at each word: Eq. 3 to 7, and their ablations.

Shapes: V videos with K captions each, m regions, S = 17 tags, C channels of one module, H = N_h,
A = the attention size l. V_t^r = V^r * p_t (Eq. 3) is never built: all that reads it is linear,
so p_t is applied afterwards, to something far smaller.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from posvc.models.asgn.encoder import TAGS
from posvc.models.asgn.settings import AsgnSettings
from posvc.models.interface import Tensors
from posvc.models.recurrent import State
from posvc.text.tagsets import UNIVERSAL_TAGS


class Glimpse(NamedTuple):
    feature: Tensor  # (V, K, S * C): a_t^r
    modules: Tensor  # (V, K, S, C): the same before the sentinel
    weights: Tensor | None = None  # (V, K, m): alpha_t^r
    gate: Tensor | None = None  # (V, K): the share of the visual feature that is let in


class MeanPooling(nn.Module):
    """ASGN and ASGN+L: every region counts alike, and there is no sentinel."""

    def prepare(self, maps: Tensor) -> Tensors:
        """All that depends on V^r (V, m, S, C) alone."""
        return (maps.mean(1, keepdim=True),)

    def keys(self, context: Tensors, tags: Tensor) -> Tensor:
        """Nothing is attended, so there are keys of no regions: (V, X, 0, 0)."""
        return tags.new_empty(*tags.shape[:2], 0, 0)

    def forward(
        self, context: Tensors, keys: Tensor, tags: Tensor, word: Tensor, state: State
    ) -> Glimpse:
        modules = context[0] * tags[..., None]
        return Glimpse(modules.flatten(2), modules)


class SpatialAttention(nn.Module):
    """Eq. 4, on which both sentinels build."""

    def __init__(self, settings: AsgnSettings) -> None:
        super().__init__()
        self.key = nn.Linear(TAGS * settings.module_width, settings.attention_size)  # W^r, b^r
        self.query = nn.Linear(settings.hidden_size, settings.attention_size, bias=False)  # W^hr
        # The softmax cancels b^(alpha r).
        self.score = nn.Linear(settings.attention_size, 1, bias=False)

    def prepare(self, maps: Tensor) -> Tensors:
        """V^r (V, m, S, C), and each module through its own columns of W^r: (V, S, m, A)."""
        columns = self.key.weight.unflatten(1, (TAGS, -1))
        return maps, torch.einsum("vmsc,asc->vsma", maps, columns).contiguous()

    def keys(self, context: Tensors, tags: Tensor) -> Tensor:
        """W^r V_t^r (V, X, m, A), for X tag distributions (V, X, S) of each video."""
        projected = context[1]
        return torch.bmm(tags, projected.flatten(2)).unflatten(2, projected.shape[2:])

    def ask(self, hidden: Tensor) -> Tensor:
        """W^hr h + b^r, (V, K, 1, A): the bias is cheaper to add here than to every key."""
        query: Tensor = self.query(hidden) + self.key.bias
        return query[:, :, None]

    def scores(self, keys: Tensor, query: Tensor) -> Tensor:
        """(V, K, regions)"""
        return (keys + query).tanh() @ self.score.weight[0]

    @staticmethod
    def attend(weights: Tensor, maps: Tensor) -> Tensor:
        """Each module's regions, summed by `weights` (V, K, m): (V, K, S, C)."""
        return torch.bmm(weights, maps.flatten(2)).unflatten(2, maps.shape[2:])


class PosSentinel(SpatialAttention):
    """ASGN+LNA: a tag counts as visual where its module is as active as the supervising ones.

    Nothing trains the modules to differ so. With `sentinel: tags`, only supervising tags count.
    """

    def __init__(self, settings: AsgnSettings) -> None:
        super().__init__(settings)
        supervising = torch.tensor([float(tag in settings.supervision) for tag in UNIVERSAL_TAGS])
        self.supervision: Tensor
        self.register_buffer("supervision", supervising / supervising.sum(), persistent=False)
        self.compares = settings.sentinel == "activations"

    def prepare(self, maps: Tensor) -> Tensors:
        activations = maps.detach().mean(-1)  # (V, m, S)
        reference = activations.mean(1) @ self.supervision  # (V,): R
        return *super().prepare(maps), activations - reference[:, None, None]

    def forward(
        self, context: Tensors, keys: Tensor, tags: Tensor, word: Tensor, state: State
    ) -> Glimpse:
        maps, _, above_reference = context
        weights = self.scores(keys, self.ask(state[0])).softmax(-1)  # Eq. 4
        if self.compares:
            visual = torch.bmm(weights.detach(), above_reference) >= 0  # (V, K, S)
        else:
            visual = self.supervision > 0  # (S,)
        gate = (tags * visual).sum(-1)  # Eq. 5. Eq. 6 reduces to beta = c^v.
        modules = self.attend(weights, maps) * tags[..., None]
        return Glimpse(gate[..., None] * modules.flatten(2), modules, weights, gate)  # Eq. 7


class LuSentinel(SpatialAttention):
    """ASGN+LA: a gated view of the decoder's memory competes with the regions (Lu et al., 2017)."""

    def __init__(self, settings: AsgnSettings) -> None:
        super().__init__(settings)
        hidden = settings.hidden_size
        self.sentinel_gate = nn.Linear(2 * hidden, hidden)
        self.sentinel_key = nn.Linear(hidden, settings.attention_size, bias=False)
        self.sentinel_value = nn.Linear(hidden, TAGS * settings.module_width, bias=False)

    def forward(
        self, context: Tensors, keys: Tensor, tags: Tensor, word: Tensor, state: State
    ) -> Glimpse:
        hidden, memory = state
        query = self.ask(hidden)
        scores = self.scores(keys, query)
        weights = scores.softmax(-1)
        modules = self.attend(weights, context[0]) * tags[..., None]

        sentinel = self.sentinel_gate(torch.cat([word, hidden], -1)).sigmoid() * memory.tanh()
        sentinel_score = self.scores(self.sentinel_key(sentinel)[:, :, None], query)
        # The regions' share of a softmax over them and the sentinel.
        gate = (scores.logsumexp(-1, keepdim=True) - sentinel_score).sigmoid()  # (V, K, 1)
        feature = torch.lerp(self.sentinel_value(sentinel), modules.flatten(2), gate)
        return Glimpse(feature, modules, weights, gate[..., 0])


def build_attention(settings: AsgnSettings) -> MeanPooling | PosSentinel | LuSentinel:
    if settings.attention == "none":
        return MeanPooling()
    return PosSentinel(settings) if settings.attention == "pos" else LuSentinel(settings)
