"""Every frame's pyramid and its gradients, built once on the device."""

import torch
from torch import Tensor
from torch.nn import functional

from posvc.flow.parameters import SCALE_STEP, level_shapes


def build_pyramids(frames: Tensor) -> tuple[Tensor, Tensor]:
    """uint8 (T, H, W) -> images (T, 3, all levels' pixels) and geometry int32 (levels, 3).

    The three planes are grey and its gradients along x and y. A row of the geometry is a level's
    height, width and offset in a plane, coarsest first.
    """
    shapes = level_shapes(*frames.shape[1:])
    images = frames.new_empty((len(frames), 3, sum(h * w for h, w in shapes)), dtype=torch.float32)
    geometry: list[tuple[int, int, int]] = []
    grey, offset = frames[:, None].float(), 0
    for height, width in shapes:
        if offset:
            grey = _shrunk(grey, height, width)
        planes = images[:, :, offset : offset + height * width].unflatten(2, (height, width))
        padded = functional.pad(grey, (1, 1, 1, 1), mode="replicate")[:, 0]
        planes[:, 0] = grey[:, 0]
        planes[:, 1] = 0.5 * (padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2])
        planes[:, 2] = 0.5 * (padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1])
        geometry.insert(0, (height, width, offset))
        offset += height * width
    return images, torch.tensor(geometry, dtype=torch.int32, device=frames.device)


def _shrunk(grey: Tensor, height: int, width: int) -> Tensor:
    # PyTorch rounds the new size down where OpenCV rounds to nearest, hence the padding.
    padded = functional.pad(grey, (0, 1, 0, 1), mode="replicate")
    smaller = functional.interpolate(padded, scale_factor=SCALE_STEP, mode="bilinear")
    return smaller[..., :height, :width]
