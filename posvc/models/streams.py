"""Ways to bring feature streams to one scale and one time axis, for any family."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from posvc.models.batch import Videos


class Standardiser(nn.Module):
    """Centres and scales each channel of a stream by all that training has seen so far.

    Unlike batch normalisation, it treats a batch of a few videos as it treats a test clip.
    """

    mean: Tensor
    mean_square: Tensor
    seen: Tensor

    def __init__(self, width: int, gain: float = 1.0) -> None:
        super().__init__()
        self.gain = gain
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("mean_square", torch.ones(width))
        self.register_buffer("seen", torch.zeros((), dtype=torch.long))

    def forward(self, regions: Tensor) -> Tensor:
        """(V, m, width) -> the same."""
        if self.training:
            self.seen += len(regions)
            share = len(regions) / self.seen
            self.mean.lerp_(regions.mean((0, 1)), share)
            self.mean_square.lerp_(regions.square().mean((0, 1)), share)
        variance = (self.mean_square - self.mean.square()).clamp_min(0)
        # The floor keeps a channel that is nearly always zero from drowning the others.
        floor = 0.05 * variance.mean() + 1e-6 * self.mean_square.mean() + 1e-20
        return (regions - self.mean) * (self.gain * (variance + floor).rsqrt())


class JoinedStreams(nn.Module):
    """Sequences of any scale and length, standardised and side by side on one time axis."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.standardisers = nn.ModuleList(Standardiser(width) for width in widths)

    def forward(self, videos: Videos) -> tuple[Tensor, Tensor]:
        """The vectors (V, T, sum of widths), zero past a clip's end, and their mask (V, T)."""
        mask = videos.mask
        streams = zip(self.standardisers, videos.streams, videos.lengths, strict=True)
        steps = [scale(resampled(x, lengths, mask)[mask][:, None]) for scale, x, lengths in streams]
        joined = torch.cat(steps, -1)[:, 0]
        return joined.new_zeros(*mask.shape, joined.shape[1]).index_put((mask,), joined), mask


class FeatureShortcut(nn.Linear):
    """A linear path from standardised features, past an encoder that takes long to learn them."""

    # Adam moves an output in proportion to its input's length, so that is the same at any width.
    INPUT_LENGTH = 9.0

    def __init__(self, width: int, size: int, dropout: float) -> None:
        super().__init__(width, size)
        self.dropout = nn.Dropout(dropout)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(self.dropout(input) * self.INPUT_LENGTH / self.in_features**0.5)


def resampled(stream: Tensor, lengths: Tensor, mask: Tensor) -> Tensor:
    """Give each step the stream's vector that covers the middle of that step."""
    middles = 2 * torch.arange(mask.shape[1], device=mask.device) + 1  # in half steps
    source = middles * lengths[:, None] // (2 * mask.sum(1, keepdim=True))  # (V, T)
    return stream.take_along_dim((source * mask)[..., None], dim=1)


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """(V, T, size) -> (V, size)."""
    return (values * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
