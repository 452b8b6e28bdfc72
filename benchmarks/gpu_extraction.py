"""Feature extraction on a GPU beside a plain float32 loop, from frames in host memory to vectors.

The frames are rendered and the weights are random, so this needs no files and no network.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import timm
import torch
from PIL import Image

from benchmarks.harness import compare
from benchmarks.rendered_frames import moving_texture
from posvc.backbones.base import Backbone
from posvc.backbones.i3d import inception_i3d
from posvc.backbones.load import load_backbone, resolve_precision
from posvc.backbones.runner import ClipFeatures, ClipFrames, extract
from posvc.settings.backbones import BackboneSettings

STEPS, GRID, CLIPS = 30, 7, 32
IMAGE_MODELS = ("resnet50.a1_in1k", "resnet152.tv_in1k", "inception_resnet_v2.tf_in1k")

Plain = Callable[[np.ndarray], np.ndarray]


def main() -> None:
    if not torch.cuda.is_available():
        print("Extraction on the GPU: skipped, since there is no CUDA device")
        return
    print(f"{torch.cuda.get_device_name()}: {CLIPS} clips of 340x256, {resolve_precision('auto')}")
    video = np.stack([moving_texture(128, 256, 340, seed) for seed in range(3)], axis=-1)
    for model in IMAGE_MODELS:
        settings = BackboneSettings("timm", model, weights="random")
        report(model, settings, plain_timm(model, "cuda"), [video[:STEPS]] * CLIPS)
    settings = BackboneSettings("i3d", input="video", weights="random")
    report("I3D", settings, plain_i3d("cuda"), [video] * CLIPS)


def report(name: str, settings: BackboneSettings, plain: Plain, clips: list[np.ndarray]) -> None:
    backbone = load_backbone(settings, resolve_precision("auto"))
    comparison = compare(
        name, lambda: [plain(clip) for clip in clips], partial(_ours, backbone, clips), rounds=3
    )
    expected, found = plain(clips[0]), _ours(backbone, clips[:1])[0]
    cosine = torch.cosine_similarity(torch.tensor(expected), torch.tensor(found)).min()
    rate = sum(map(len, clips)) / np.median(comparison.ours.seconds)
    print(f"{comparison}\n  {rate:.0f} frames/s; least cosine to the baseline {cosine:.5f}")


def plain_timm(model: str, device: str) -> Plain:
    """timm's own transform, and a clip as one batch."""
    torch.manual_seed(0)  # the seed of `weights: random`
    network = timm.create_model(model).eval().to(device)
    network.reset_classifier(0)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))

    @torch.inference_mode()
    def encode(clip: np.ndarray) -> np.ndarray:
        batch = torch.stack([transform(Image.fromarray(frame)) for frame in clip])
        return network(batch.to(device)).cpu().numpy()

    return encode


def plain_i3d(device: str) -> Plain:
    """A clip's windows of 64 frames as one batch, cropped and scaled on the device."""
    torch.manual_seed(0)
    network = inception_i3d(channels=3).eval().to(device)

    @torch.inference_mode()
    def encode(clip: np.ndarray) -> np.ndarray:
        pixels = torch.from_numpy(clip).to(device)[:, 16:240, 58:282] / 127.5 - 1
        batch = torch.stack(pixels.split(64)).permute(0, 4, 1, 2, 3).contiguous()
        return network(batch).mean((3, 4)).transpose(1, 2).flatten(0, 1).cpu().numpy()

    return encode


def _ours(backbone: Backbone, clips: Sequence[np.ndarray]) -> list[np.ndarray]:
    frames = [ClipFrames("clip", len(clip), partial(map, clip.__getitem__)) for clip in clips]
    results = extract(backbone, frames, STEPS, GRID)
    return [result.sequence for result in results if isinstance(result, ClipFeatures)]


if __name__ == "__main__":
    main()
