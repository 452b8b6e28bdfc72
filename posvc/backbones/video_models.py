"""Video networks from torchvision and pytorchvideo: one vector for each window of frames."""

from abc import abstractmethod
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchvision import models

from posvc.backbones.base import Backbone, Encoded, Window, fixed_windows
from posvc.backbones.checkpoints import load_weights, read_checkpoint
from posvc.backbones.preprocessing import Preprocessing, in_bytes
from posvc.backbones.published import check_torchvision_name, pytorchvideo_url
from posvc.errors import PosvcError

_SLOWFAST_RATIO = 4  # frames of the fast pathway for each of the slow one


class _WindowBackbone(Backbone):
    """The map is the network's last one, averaged over time. The vector is that map's mean."""

    network: Any
    preprocessing: Preprocessing

    def __init__(self, model: str, window: int, stride: int) -> None:
        super().__init__()
        self.model, self.window, self.stride = model, window, stride

    @abstractmethod
    def last_map(self, clips: Tensor) -> Tensor:
        """(batch, 3, time, height, width) to (batch, channels, map height, map width)."""

    def windows(self, length: int, steps: int) -> list[Window]:
        return fixed_windows(length, steps, self.window, self.stride)

    def preprocess(self, frames: Sequence[np.ndarray]) -> Tensor:
        return self.preprocessing.cut(frames)

    def forward(self, batch: Tensor) -> Encoded:
        try:
            maps = self.last_map(self.preprocessing.scale(batch))
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            raise PosvcError(
                f"{self.model} failed on a window of {self.window} frames ({error}). "
                "Set the backbone's `window` to the number that it was trained on."
            ) from error
        return Encoded.from_images(maps.mean((2, 3), dtype=torch.float32), maps)


class TorchvisionBackbone(_WindowBackbone):
    def __init__(self, model: str, window: int, stride: int, weights: Path | None) -> None:
        super().__init__(model, window, stride)
        check_torchvision_name(model)
        self.network = models.get_model(model)
        if weights:
            unused = ("fc.", "head.", "classifier.")
            load_weights(self.network, read_checkpoint(weights), weights, model, unused)
        record = models.get_model_weights(model)["DEFAULT"].transforms()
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


class PytorchvideoBackbone(_WindowBackbone):
    def __init__(
        self, model: str, window: int, stride: int, size: int, weights: Path | None
    ) -> None:
        super().__init__(model, window, stride)
        pytorchvideo_url(model)  # refuses an unknown name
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
