"""Histograms of optical flow: motion features that need no weights.

Directions are counted as shares of all the motion in view, so that a small object on a still
background reads as clearly as a pan. How much of the view moves, and how fast, is kept apart.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from posvc.backbones.base import Backbone, Encoded, Window, spread
from posvc.settings.backbones import BackboneSettings
from posvc.store.flow_codec import ZERO, decode_flow

DIRECTIONS = 8  # clockwise on the screen, starting at "right"
_SPEEDS = (0.5, 1.0, 2.0, 4.0, 8.0)  # pixels a frame
_NOISE = 0.25  # pixels a frame; slower flow counts as standing still
_CELLS = 14  # a side of the map
_REGIONS = 3  # a side of the coarse layout in the vector
_FIELDS_PER_STEP = 4
# Motion of about this strength is half believed: 0.05% of the view moving by a pixel or so.
_FAINT = 5e-4


def build(settings: BackboneSettings, weights: None) -> Backbone:
    return FlowHistograms()


class FlowHistograms(Backbone):
    def windows(self, length: int, steps: int) -> list[Window]:
        count = min(length, steps)
        spans = [range(i * length // count, (i + 1) * length // count) for i in range(count)]
        return [
            Window([span[i] for i in spread(len(span), min(len(span), _FIELDS_PER_STEP))])
            for span in spans
        ]

    def preprocess(self, frames: Sequence[np.ndarray]) -> Tensor:
        """Mean votes in each cell: (directions + directions against the camera + speeds, y, x)."""
        return torch.stack([_cell_votes(field) for field in frames]).mean(0)

    def forward(self, batch: Tensor) -> Encoded:
        seen, own, speeds = batch.split([DIRECTIONS, DIRECTIONS, len(_SPEEDS)], dim=1)
        overall = torch.cat([_shares(seen, 1), _shares(own, 1), speeds.mean((2, 3)).sqrt()], 1)
        vectors = torch.cat([overall, _shares(seen, _REGIONS)], 1)
        # Each cell also carries the whole view's histogram, or averaging a map would leave next
        # to nothing of a small object.
        everywhere = overall[:, :, None, None].expand(-1, -1, _CELLS, _CELLS)
        maps = torch.cat([everywhere, _against_peak(seen), _against_peak(own), speeds], 1)
        return Encoded.from_images(vectors, maps)


def _shares(votes: Tensor, regions: int) -> Tensor:
    """Each region's and direction's share of the motion, times DIRECTIONS to be of order one."""
    pooled = F.adaptive_avg_pool2d(votes, regions).flatten(1) / regions**2
    return DIRECTIONS * pooled / (pooled.sum(1, keepdim=True) + _FAINT)


def _against_peak(votes: Tensor) -> Tensor:
    peak = votes.sum(1, keepdim=True).amax((2, 3), keepdim=True)
    return votes / (peak + _FAINT * _CELLS**2)


def _cell_votes(field: np.ndarray) -> Tensor:
    levels = field.astype(np.int32)
    camera = np.median(levels[::4, ::4], axis=(0, 1)).round().astype(np.int32)
    against_camera = np.clip(levels - camera + ZERO, 0, 255)
    directions, speeds = _vote_tables()
    seen, own = (flow[..., 0] * 256 + flow[..., 1] for flow in (levels, against_camera))
    cells = []
    for table, codes in ((directions, seen), (directions, own), (speeds, seen)):
        votes = torch.from_numpy(table.take(codes, axis=0))  # (height, width, bins)
        cells.append(F.adaptive_avg_pool2d(votes[None].permute(0, 3, 1, 2), _CELLS)[0])
    return torch.cat(cells)


@cache
def _vote_tables() -> tuple[np.ndarray, np.ndarray]:
    """For every 8-bit flow vector, at x * 256 + y: its votes for directions, and for speeds."""
    x, y = decode_flow(np.indices((256, 256), dtype=np.uint8)).reshape(2, -1, 1)
    speed = np.hypot(x, y)
    turns = np.arctan2(y, x) / (2 * np.pi) - np.arange(DIRECTIONS) / DIRECTIONS
    nearness = np.maximum(0, 1 - DIRECTIONS * np.abs(turns - turns.round()))
    # The logarithm keeps a few wild vectors from outvoting an object.
    directions = nearness * np.log1p(np.maximum(0, speed - _NOISE))
    return directions.astype(np.float32), (speed > _SPEEDS).astype(np.float32)
