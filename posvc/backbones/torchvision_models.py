"""Video networks from torchvision."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torchvision import models

from posvc.backbones.base import Backbone
from posvc.backbones.checkpoints import load_weights, read_checkpoint
from posvc.backbones.preprocessing import Preprocessing, in_bytes
from posvc.backbones.video_models import WindowBackbone
from posvc.backbones.weights import check_name, named_by_hash
from posvc.downloads.links import Download
from posvc.settings.backbones import BackboneSettings


def published_weights(settings: BackboneSettings) -> Download:
    return named_by_hash(_record(str(settings.model)).url)


def build(settings: BackboneSettings, weights: Path | None) -> Backbone:
    return TorchvisionBackbone(settings, weights)


class TorchvisionBackbone(WindowBackbone):
    def __init__(self, settings: BackboneSettings, weights: Path | None) -> None:
        super().__init__(settings)
        record = _record(self.model).transforms()
        self.network = models.get_model(self.model)
        if weights:
            unused = ("fc.", "head.", "classifier.")
            load_weights(self.network, read_checkpoint(weights), weights, self.model, unused)
        resize = tuple(record.resize_size)
        self.preprocessing = Preprocessing(
            resize=resize[0] if len(resize) == 1 else resize,
            crop=tuple(record.crop_size),
            mean=in_bytes(record.mean),
            std=in_bytes(record.std),
            antialias=False,
        )

    def last_map(self, clips: Tensor) -> Tensor:
        network = self.network
        if isinstance(network, models.video.S3D):
            return network.features(clips).mean(2)
        if isinstance(network, models.video.VideoResNet):
            return self._output_of(network.layer4, clips).mean(2)
        tokens = self._output_of(network.norm, clips)
        if isinstance(network, models.video.MViT):  # a class token, then 7 x 7 for each time
            tokens = tokens[:, 1:].unflatten(1, (-1, 7, 7))
        return tokens.mean(1).permute(0, 3, 1, 2)

    def _output_of(self, layer: torch.nn.Module, clips: Tensor) -> Tensor:
        outputs: list[Tensor] = []
        with layer.register_forward_hook(lambda _layer, _inputs, output: outputs.append(output)):
            self.network(clips)
        return outputs[0]


def _record(model: str) -> Any:
    check_name(model, models.list_models(models.video), "torchvision.models.video")
    return models.get_model_weights(model)["DEFAULT"]
