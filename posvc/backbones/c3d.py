"""C3D (Tran et al., 2015), in both public layouts of its Sports-1M weights."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from torch import Tensor, nn
from torch.nn import functional as F

from posvc.backbones.base import Backbone, Encoded, Window, fixed_windows, spread
from posvc.backbones.checkpoints import load_weights, read_checkpoint
from posvc.backbones.preprocessing import Preprocessing
from posvc.downloads.links import Download
from posvc.settings.backbones import BackboneSettings

_WEIGHTS = Download(
    "https://download.openmmlab.com/mmaction/recognition/c3d/"
    "c3d_sports1m_pretrain_20201016-dcc47ddc.pth",
    "sha256:dcc47ddc",
)
_WINDOW = 16
# The two checkpoints were made for different inputs.
_MMACTION = Preprocessing(128, (112, 112), mean=(104, 117, 128), std=(1, 1, 1), antialias=False)
_CAFFE = replace(_MMACTION, mean=(90.25, 97.66, 101.41), bgr=True)
_STAGES = (
    {"1": (3, 64)},
    {"2": (64, 128)},
    {"3a": (128, 256), "3b": (256, 256)},
    {"4a": (256, 512), "4b": (512, 512)},
    {"5a": (512, 512), "5b": (512, 512)},
)


def published_weights(settings: BackboneSettings) -> Download:
    return _WEIGHTS


def build(settings: BackboneSettings, weights: Path | None) -> Backbone:
    return C3DBackbone(settings.layer == "fc6", weights)


class C3D(nn.Module):
    """Layers are named as in mmaction's checkpoint, or else as in the port from Caffe."""

    def __init__(self, mmaction: bool, fc6: bool) -> None:
        super().__init__()
        self.stages: list[list[nn.Module]] = []
        for stage in _STAGES:
            self.stages.append([])
            for name, (inputs, outputs) in stage.items():
                conv = nn.Conv3d(inputs, outputs, 3, padding=1)
                nn.init.kaiming_uniform_(conv.weight)  # random weights must still pass a signal
                self.stages[-1].append(conv)
                if mmaction:
                    self.add_module(f"conv{name:a<2}", nn.Sequential(OrderedDict(conv=conv)))
                else:
                    self.add_module(f"conv{name}", conv)
        self.fc6 = nn.Linear(8192, 4096) if fc6 else None

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor | None]:
        """(batch, 3, T, 112, 112) to conv5b (batch, 512, T / 8, 7, 7) and fc6 (batch, 4096)."""
        for index, stage in enumerate(self.stages):
            if index:
                x = F.max_pool3d(x, (1, 2, 2) if index == 1 else 2)
            for conv in stage:
                x = conv(x).relu_()
        if self.fc6 is None:
            return x, None
        return x, self.fc6(F.max_pool3d(x, 2, padding=(0, 1, 1)).flatten(1)).relu_()


class C3DBackbone(Backbone):
    """fc6 gives a vector for each 16 consecutive frames. conv5b reads all stills as one window."""

    def __init__(self, fc6: bool, weights: Path | None) -> None:
        super().__init__()
        found = read_checkpoint(weights) if weights else {}
        mmaction = not found or any(".conv." in key for key in found)
        self.preprocessing = _MMACTION if mmaction else _CAFFE
        self.network = C3D(mmaction, fc6)
        if weights:
            unused = ("fc7.", "fc8.") if fc6 else ("fc6.", "fc7.", "fc8.")
            load_weights(self.network, found, weights, "C3D", unused)

    def windows(self, length: int, steps: int) -> list[Window]:
        if self.network.fc6:
            return fixed_windows(length, steps, _WINDOW)
        # Stretched to a multiple of 16, so that the pools drop no frame.
        size = -(-min(length, steps) // _WINDOW) * _WINDOW
        available = size // 8
        return [Window(spread(length, size), spread(available, min(available, steps)))]

    def preprocess(self, frames: Sequence[np.ndarray]) -> Tensor:
        return self.preprocessing.cut(frames)

    def forward(self, batch: Tensor) -> Encoded:
        conv5b, fc6 = self.network(self.preprocessing.scale(batch))
        if fc6 is None:
            return Encoded.from_volume(conv5b)
        return Encoded.from_images(fc6, conv5b.mean(2))
