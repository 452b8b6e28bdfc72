"""One pre-norm layer, in which a word attends to the video's tokens and to the words before it.

Shapes: N captions of at most L positions, M real positions in all of them, V videos of P tokens,
K hypotheses, S the hidden size. A "memory" is a token's key and value, side by side.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention


class Layer(nn.Module):
    def __init__(self, size: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.size, self.heads = size, heads
        self.remember = nn.Linear(size, 2 * size)  # the video's tokens
        self.project = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, 3 * size))
        self.merge = nn.Linear(size, size)
        self.feed = nn.Sequential(
            nn.LayerNorm(size), nn.Linear(size, 2 * size), nn.ReLU(), nn.Linear(2 * size, size)
        )
        self.dropout = nn.Dropout(dropout)

    def forward(self, words: Tensor, real: Tensor, video: Tensor, seen: Tensor) -> Tensor:
        """Whole captions (M, S), which are padded to `real` (N, L) for attention alone.

        `video` (N, P, 2 S) is the memory of each one's video, and `seen` (N, P) its mask.
        """
        projected = words.new_zeros(*real.shape, 3 * self.size)
        projected[real] = self.project(words)
        queries, memory = projected.split([self.size, 2 * self.size], -1)
        count, length = real.shape
        earlier = real.new_ones(count, length, length).tril()
        allowed = torch.cat([seen[:, None].expand(-1, length, -1), earlier], -1)
        attended = self._attend(queries, torch.cat([video, memory], 1), allowed)
        return self._finish(words, attended[real])

    def step(
        self, words: Tensor, cache: Tensor, video: Tensor, seen: Tensor
    ) -> tuple[Tensor, Tensor]:
        """One word (V, K, S). `cache` (V, K, position, 2 S) comes back one longer."""
        queries, memory = self.project(words)[:, :, None].split([self.size, 2 * self.size], -1)
        cache, hypotheses = torch.cat([cache, memory], 2), words.shape[1]
        memory = torch.cat([video[:, None].expand(-1, hypotheses, -1, -1), cache], 2)
        allowed = nn.functional.pad(seen, (0, cache.shape[2]), value=True)
        allowed = allowed.repeat_interleave(hypotheses, 0)[:, None]
        attended = self._attend(queries.flatten(0, 1), memory.flatten(0, 1), allowed)
        return self._finish(words, attended.reshape_as(words)), cache

    def _attend(self, queries: Tensor, memory: Tensor, allowed: Tensor) -> Tensor:
        """(rows, queries, S), (rows, tokens, 2 S) and (rows, queries, tokens) -> as the first."""
        parts = queries, *memory.chunk(2, -1)
        query, key, value = (x.unflatten(-1, (self.heads, -1)).transpose(1, 2) for x in parts)
        attended = scaled_dot_product_attention(query, key, value, allowed[:, None])
        return attended.transpose(1, 2).flatten(2)

    def _finish(self, words: Tensor, attended: Tensor) -> Tensor:
        words = words + self.dropout(self.merge(attended))
        fed: Tensor = self.dropout(self.feed(words))
        return words + fed
