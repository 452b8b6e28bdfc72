"""The 17 semantic guiding modules of section 3.1.

Shapes: V videos, S = 17 tags, m = grid x grid regions, C = N_c channels of one module.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from posvc.models.asgn.settings import AsgnSettings
from posvc.models.batch import Videos
from posvc.models.streams import FeatureShortcut, Standardiser
from posvc.text.tagsets import UNIVERSAL_TAGS

TAGS = len(UNIVERSAL_TAGS)
# Adam moves a layer's output in proportion to its number of inputs. A stream with more channels
# than this is scaled down to match, or it drowns a narrower stream.
FULL_SCALE_WIDTH = 128


class Gist(nn.Module):
    """Not in the paper. The mean of V, for the input of LSTM^w and for the output layer."""

    def __init__(self, settings: AsgnSettings, widths: Sequence[int]) -> None:
        super().__init__()
        self.standardisers = nn.ModuleList(Standardiser(width) for width in widths)
        size = 2 * settings.hidden_size
        self.project = FeatureShortcut(sum(widths), size, settings.feature_dropout)

    def forward(self, videos: Videos) -> tuple[Tensor, ...]:
        """Twice (V, 1, H)."""
        streams = zip(self.standardisers, videos.streams, strict=True)
        means = [scale(stream.mean((2, 3))[:, None]) for scale, stream in streams]
        gist: Tensor = self.project(torch.cat(means, -1))
        return gist.chunk(2, -1)


class PosModules(nn.Module):
    """One residual bottleneck block per tag, all run at once.

    Each block reads all of V, so their first layers and their shortcuts are two wide 1x1
    convolutions. The later layers are grouped by tag.
    """

    def __init__(self, settings: AsgnSettings, widths: Sequence[int]) -> None:
        super().__init__()
        inner, outer = TAGS * settings.module_bottleneck, TAGS * settings.module_width
        full_scale = max(widths) if settings.stream_scaling == "none" else FULL_SCALE_WIDTH
        self.standardisers = nn.ModuleList(
            Standardiser(width, min(1.0, full_scale / width)) for width in widths
        )
        self.normalises = settings.module_norm == "group"
        self.dropout = nn.Dropout(settings.feature_dropout)
        self.shortcut = nn.Linear(sum(widths), outer)
        self.reduce = nn.Linear(sum(widths), inner)
        self.convolve = nn.Conv2d(inner, inner, 3, padding=1, groups=TAGS)
        self.expand = nn.Conv2d(inner, outer, 1, groups=TAGS)

    def forward(self, videos: Videos) -> Tensor:
        """V^r, as (V, m, S, C)."""
        streams = zip(self.standardisers, videos.streams, strict=True)
        joined = torch.cat([scale(stream.flatten(2).mT) for scale, stream in streams], -1)
        joined = self.dropout(joined)  # (V, m, width): the paper's V

        grid = videos.streams[0].shape[2:]
        branch = self.reduce(joined).relu().mT.unflatten(2, grid)  # (V, S * bottleneck, *grid)
        branch = self.expand(self.convolve(branch).relu()).flatten(2)  # (V, S * C, m)
        summed = branch + self.shortcut(joined).mT
        # Eq. 5 compares the modules' activations. Left alone, their scales drift apart and shut
        # the sentinel even for nouns, and no gradient can open it again.
        if self.normalises:
            summed = nn.functional.group_norm(summed, TAGS)
        return summed.relu().mT.contiguous().unflatten(2, (TAGS, -1))
