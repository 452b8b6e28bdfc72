"""TV-L1 in plain, batched PyTorch: a reference that follows patched parameters."""

import torch
from torch import Tensor
from torch.nn import functional

from posvc.flow.gpu.pyramid import build_pyramids
from posvc.flow.parameters import EPSILON, FLAT, ITERATIONS, LAMBDA, SCALE_STEP, TAU, THETA, WARPS


def torch_tvl1(frames: Tensor) -> Tensor:
    """uint8 (T, H, W) -> (T-1, H, W, 2), with the same parameters and stopping rule as ours."""
    images, geometry = build_pyramids(frames)
    flow = images.new_zeros((len(frames) - 1, 2, 1, 1))
    for height, width, offset in geometry.tolist():
        level = images[:, :, offset : offset + height * width].unflatten(2, (height, width))
        flow = functional.interpolate(flow, (height, width), mode="bilinear") / SCALE_STEP
        x_dual, y_dual = torch.zeros_like(flow), torch.zeros_like(flow)
        for _ in range(WARPS):
            warped = _warp(level[1:], flow)
            slope = warped[:, 1:]
            rest = warped[:, :1] - level[:-1, :1] - (slope * flow).sum(1, keepdim=True)
            _converge(flow, x_dual, y_dual, slope, rest)
    return flow.permute(0, 2, 3, 1).contiguous()


def _warp(images: Tensor, flow: Tensor) -> Tensor:
    height, width = flow.shape[2:]
    x = flow[:, 0] + torch.arange(width, device=flow.device)
    y = flow[:, 1] + torch.arange(height, device=flow.device)[:, None]
    grid = torch.stack([(2 * x + 1) / width - 1, (2 * y + 1) / height - 1], -1)
    return functional.grid_sample(images, grid, "bicubic", align_corners=False)


def _converge(flow: Tensor, x_dual: Tensor, y_dual: Tensor, slope: Tensor, rest: Tensor) -> None:
    """Iterate in place. A pair leaves the batch as soon as it has converged."""
    pairs = torch.arange(len(flow), device=flow.device)
    gain = -1 / slope.square().sum(1, keepdim=True).clamp(min=FLAT)
    u, px, py = flow, x_dual, y_dual
    for iteration in range(1, ITERATIONS + 1):
        step = (rest + (slope * u).sum(1, keepdim=True)) * gain
        divergence = px + py
        divergence[..., 1:] -= px[..., :-1]
        divergence[..., 1:, :] -= py[..., :-1, :]
        move = (step.clamp(-LAMBDA * THETA, LAMBDA * THETA) * slope).add(divergence, alpha=THETA)
        u = u + move
        ux, uy = functional.pad(u.diff(dim=3), (0, 1)), functional.pad(u.diff(dim=2), (0, 0, 0, 1))
        norm = 1 + TAU / THETA * torch.hypot(ux, uy)
        px, py = px.add(ux, alpha=TAU / THETA) / norm, py.add(uy, alpha=TAU / THETA) / norm
        over = (2 * move.square().mean((1, 2, 3)) <= EPSILON**2) | (iteration == ITERATIONS)
        done = over.nonzero()[:, 0]
        if len(done):
            for whole, part in ((flow, u), (x_dual, px), (y_dual, py)):
                whole[pairs[done]] = part[done]
            if len(done) == len(pairs):
                return
            left = (~over).nonzero()[:, 0]
            pairs, u, px, py, slope, rest, gain = (
                tensor[left] for tensor in (pairs, u, px, py, slope, rest, gain)
            )
