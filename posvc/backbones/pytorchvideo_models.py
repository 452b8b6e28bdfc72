"""The convolutional video networks of pytorchvideo."""

from importlib import import_module
from pathlib import Path

import torch
from torch import Tensor

from posvc.backbones.base import Backbone
from posvc.backbones.checkpoints import load_weights, read_checkpoint
from posvc.backbones.preprocessing import Preprocessing, in_bytes
from posvc.backbones.video_models import WindowBackbone
from posvc.backbones.weights import check_name
from posvc.downloads.links import Download
from posvc.settings.backbones import BackboneSettings

# The families whose network is a list of stages and a head.
_FAMILIES = ("csn", "r2plus1d", "resnet", "slowfast", "x3d")
_SLOWFAST_RATIO = 4  # frames of the fast pathway for each of the slow one


def published_weights(settings: BackboneSettings) -> Download:
    return Download(_url(str(settings.model)))


def build(settings: BackboneSettings, weights: Path | None) -> Backbone:
    return PytorchvideoBackbone(settings, weights)


class PytorchvideoBackbone(WindowBackbone):
    def __init__(self, settings: BackboneSettings, weights: Path | None) -> None:
        super().__init__(settings)
        model, size = self.model, settings.size
        assert size  # the settings insist
        _url(model)  # refuses an unknown name
        network = getattr(import_module("pytorchvideo.models.hub"), model)(pretrained=False)
        self.two_pathways = model.startswith("slowfast")
        # The head goes, and so does the pool that SlowFast has before it.
        stages = len(network.blocks) - (2 if self.two_pathways else 1)
        if weights:
            unused = (f"blocks.{len(network.blocks) - 1}.",)
            load_weights(network, read_checkpoint(weights), weights, model, unused)
        self.network = torch.nn.Sequential(*network.blocks[:stages])
        self.preprocessing = Preprocessing(
            size, (size, size), in_bytes([0.45] * 3), in_bytes([0.225] * 3), antialias=False
        )

    def last_map(self, clips: Tensor) -> Tensor:
        if not self.two_pathways:
            return self.network(clips).mean(2)
        slow = torch.linspace(0, self.window - 1, self.window // _SLOWFAST_RATIO).long()
        return torch.cat([path.mean(2) for path in self.network([clips[:, :, slow], clips])], 1)


def _url(model: str) -> str:
    urls = {
        name: url
        for family in _FAMILIES
        for name, url in import_module(f"pytorchvideo.models.hub.{family}").checkpoint_paths.items()
        if not name.endswith("_detection")
    }
    check_name(model, urls, "pytorchvideo's convolutional classifiers")
    return urls[model]
