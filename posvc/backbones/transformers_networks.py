"""Image and video encoders of transformers, each fed by its own processor."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from posvc.backbones.base import Backbone, Encoded, Window, fixed_windows
from posvc.backbones.checkpoints import refuse_misfit
from posvc.errors import PosvcError
from posvc.settings.backbones import RANDOM_WEIGHTS, BackboneSettings

OFFLINE: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}


@contextmanager
def _naming_a_misfit() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    except (RuntimeError, ValueError) as error:
        raise PosvcError(
            f"The transformers model failed on what its processor gave it ({error}). Check that "
            "the sizes in its folder's config files belong to the same model."
        ) from error


def _tokens_first(attention: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """PyTorch transposes the batch, and then projects a token at a time unless it is contiguous.

    In SigLIP's pooler, on a CPU in bfloat16, that takes a fifth of the whole network's time.
    """
    laid_out = {id(x): x.transpose(0, 1).contiguous().transpose(0, 1) for x in inputs[:3]}
    return tuple(laid_out.get(id(x), x) for x in inputs)


class ImageEncoder(Backbone):
    """The vector is the trained pooler's, or else the class token, or else the patches' mean."""

    def __init__(self, network: Any, processor: Any, has_pooler: bool) -> None:
        super().__init__()
        self.network, self.processor, self.has_pooler = network, processor, has_pooler

    def preprocess(self, frames: Sequence[np.ndarray]) -> Tensor:
        return self._process(frames[0])["pixel_values"][0]

    def speed_up(self) -> None:
        for module in self.modules():
            if isinstance(module, nn.MultiheadAttention) and module.batch_first:
                module.register_forward_pre_hook(_tokens_first)

    @_naming_a_misfit()
    def forward(self, batch: Tensor) -> Encoded:
        output = self._run(batch)
        features = output.last_hidden_state
        if features.ndim == 4:
            vectors = features.mean((2, 3))
        elif batch.shape[2] != batch.shape[3]:
            raise PosvcError(
                f"The processor of {self.weights_name} gives images of {batch.shape[3]} x "
                f"{batch.shape[2]}, and posvc can lay out this network's tokens only for a square. "
                "Give it a square `size` or `crop_size`, in a copy of the model's folder."
            )
        else:
            only_patches = math.isqrt(features.shape[1]) ** 2 == features.shape[1]
            registers = getattr(self.network.config, "num_register_tokens", 0)
            vectors = features.mean(1) if only_patches and not registers else features[:, 0]
            features = features[:, registers:]  # so many could pass for another row of patches
        return Encoded.from_images(self._pooled(output, otherwise=vectors), features)

    def _process(self, frame: np.ndarray) -> Any:
        image = torch.tensor(np.ascontiguousarray(frame)).permute(2, 0, 1)
        return self.processor(image, input_data_format="channels_first", return_tensors="pt")

    def _run(self, batch: Tensor) -> Any:
        return self.network(pixel_values=batch)

    def _pooled(self, output: Any, otherwise: Tensor) -> Tensor:
        pooled = output.get("pooler_output") if self.has_pooler else None
        return otherwise if pooled is None else pooled.flatten(1)


class _MaskedAutoencoder(ImageEncoder):
    """ViT-MAE sorts its patches by `noise`, random unless given, and drops a share of them."""

    def _run(self, batch: Tensor) -> Any:
        config = self.network.config
        config.mask_ratio = 0.0
        order = torch.arange((batch.shape[2] // config.patch_size) ** 2, device=batch.device)
        return self.network(pixel_values=batch, noise=order.float().expand(len(batch), -1))


class _NaFlex(ImageEncoder):
    """SigLIP 2 keeps a frame's aspect ratio. A batch holds one shape, so it needs no padding."""

    def preprocess(self, frames: Sequence[np.ndarray]) -> Tensor:
        """(patch rows, patch columns, values of a patch)"""
        inputs = self._process(frames[0])
        rows, columns = inputs["spatial_shapes"][0].tolist()
        return inputs["pixel_values"][0, : rows * columns].unflatten(0, (rows, columns))

    @_naming_a_misfit()
    def forward(self, batch: Tensor) -> Encoded:
        patches, shape = batch.flatten(1, 2), batch.shape[1:3]
        mask = torch.ones(patches.shape[:2], dtype=torch.int32, device=batch.device)
        output = self.network(
            patches, mask, torch.tensor([shape] * len(batch), device=batch.device)
        )
        tokens = output.last_hidden_state
        maps = tokens.transpose(1, 2).unflatten(2, shape)
        return Encoded.from_images(self._pooled(output, otherwise=tokens.mean(1)), maps)


class VideoEncoder(Backbone):
    """One vector for each window. The map is its patch tokens, averaged over time."""

    def __init__(
        self, network: Any, processor: Any, has_pooler: bool, settings: BackboneSettings
    ) -> None:
        super().__init__()
        self.network, self.processor, self.has_pooler = network, processor, has_pooler
        self.kind = network.config.model_type
        config = getattr(network.config, "vision_config", network.config)
        trained = config.frames_per_clip if self.kind == "vjepa2" else config.num_frames
        self.window, self.stride = settings.window or trained, settings.stride or 1
        self.patch = config.tubelet_size[-1] if self.kind == "vivit" else config.patch_size

    def windows(self, length: int, steps: int) -> list[Window]:
        return fixed_windows(length, steps, self.window, self.stride)

    def preprocess(self, frames: Sequence[np.ndarray]) -> Tensor:
        """(time, 3, height, width)"""
        video = [np.array(frame) for frame in frames]
        inputs = self.processor(video, input_data_format="channels_last", return_tensors="pt")
        (pixels,) = inputs.values()
        return pixels.reshape(len(frames), *pixels.shape[-3:]).float()

    @_naming_a_misfit()
    def forward(self, batch: Tensor) -> Encoded:
        rows, columns = (side // self.patch for side in batch.shape[-2:])
        vectors, patches = self._encode(batch, rows * columns)
        maps = patches.mean(1, dtype=torch.float32).transpose(1, 2).unflatten(2, (rows, columns))
        return Encoded.from_images(vectors, maps)

    def _encode(self, batch: Tensor, places: int) -> tuple[Tensor, Tensor]:
        """The vectors (windows, channels) and the patches (windows, time, places, channels)."""
        if self.kind == "xclip":  # a class token and the patches, for each frame
            output = self.network.get_video_features(batch, return_dict=True)
            return output.pooler_output, output.last_hidden_state[:, 1:].unflatten(
                0, batch.shape[:2]
            )
        if self.kind == "vjepa2":
            tokens = self.network.get_vision_features(batch)
            return tokens.mean(1), tokens.unflatten(1, (-1, places))
        output = self.network(batch)
        tokens = output.last_hidden_state
        if self.kind == "videomae":
            return tokens.mean(1), tokens.unflatten(1, (-1, places))
        if self.kind == "timesformer":  # a class token, then all times of each place
            return tokens[:, 0], tokens[:, 1:].unflatten(1, (places, -1)).transpose(1, 2)
        vectors = output.pooler_output if self.has_pooler else tokens[:, 0]  # ViViT
        return vectors, tokens[:, 1:].unflatten(1, (-1, places))


_SPECIAL = {"vit_mae": _MaskedAutoencoder, "siglip2": _NaFlex, "siglip2_vision_model": _NaFlex}


@contextmanager
def loading(settings: BackboneSettings, folder: Path) -> Iterator[None]:
    # Its report of unused weights, such as a classifier's, would alarm for no reason.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except PosvcError:
        raise
    # A wrong value in a config file can make the library raise nearly anything.
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise PosvcError(
            f"Cannot load {settings.model} from {folder} ({reason}). The folder must hold what "
            "save_pretrained writes for the model and for its processor."
        ) from error


def load_network(
    auto: Any, settings: BackboneSettings, folder: Path, dtype: torch.dtype = torch.float32
) -> tuple[Any, list[str], list[str]]:
    """The model of an auto class, and the names of its missing and of its misshapen weights."""
    if settings.weights == RANDOM_WEIGHTS:
        config = transformers.AutoConfig.from_pretrained(folder, **OFFLINE)
        return auto.from_config(config, dtype=dtype), [], []
    model, report = auto.from_pretrained(
        folder,
        dtype=dtype,
        weights_only=True,
        output_loading_info=True,
        ignore_mismatched_sizes=True,  # so that the caller can refuse them by name
        **OFFLINE,
    )
    misshapen = sorted(key for key, *_ in report["mismatched_keys"])
    return model, sorted(report["missing_keys"]), misshapen


def load_encoder(settings: BackboneSettings, folder: Path, video: bool) -> Backbone:
    with loading(settings, folder):
        processor = _processor(folder, video)
        network, has_pooler = _network(settings, folder, video)
    if video:
        return VideoEncoder(network, processor, has_pooler, settings)
    return _SPECIAL.get(network.config.model_type, ImageEncoder)(network, processor, has_pooler)


def _processor(folder: Path, video: bool) -> Any:
    # Older video models come with an image processor that takes a list of frames.
    if video and (folder / "video_preprocessor_config.json").exists():
        return transformers.AutoVideoProcessor.from_pretrained(folder, **OFFLINE)
    return transformers.AutoImageProcessor.from_pretrained(folder, **OFFLINE)


def _network(settings: BackboneSettings, folder: Path, video: bool) -> tuple[Any, bool]:
    """The part of the model that reads pixels, and whether its pooler has weights."""
    model, missing, misshapen = load_network(transformers.AutoModel, settings, folder)
    # CLIP and its kin also have a text model, of which BLIP's captioners save nothing.
    part = "vision_model" if hasattr(model, "vision_model") and not video else ""
    missing = [key for key in missing if key.startswith(part)]
    refuse_misfit(
        folder,
        str(settings.model),
        missing=[key for key in missing if not key.startswith("pooler.")],
        misshapen=[key for key in misshapen if key.startswith(part)],
    )
    return model.get_submodule(part), not missing
