import pytest
import torch

from posvc.backbones.load import load_backbone, resolve_precision
from posvc.backbones.runner import ClipFailure, ClipFrames, extract
from posvc.settings.backbones import BackboneSettings
from tests.backbones.helpers import clip_of, features_of, least_cosine, noise

pytestmark = pytest.mark.gpu

RESNET = BackboneSettings("timm", "resnet50.a1_in1k", weights="random")
BACKBONES = {
    "resnet50": RESNET,
    "irv2": BackboneSettings("timm", "inception_resnet_v2.tf_in1k", weights="random"),
    "vit": BackboneSettings("timm", "vit_tiny_patch16_224", weights="random"),
    "histograms": BackboneSettings("flow_histograms"),
    "i3d_rgb": BackboneSettings("i3d", input="video", weights="random"),
    "i3d_flow": BackboneSettings("i3d", input="flow", weights="random"),
    "c3d_fc6": BackboneSettings("c3d", layer="fc6", weights="random"),
    "c3d_conv5b": BackboneSettings("c3d", layer="conv5b", weights="random"),
    "r3d": BackboneSettings("torchvision", "r3d_18", weights="random", window=16, stride=2),
}


@pytest.mark.parametrize("settings", BACKBONES.values(), ids=BACKBONES)
def test_the_gpu_agrees_with_the_cpu_whatever_the_batch(settings):
    channels = 2 if settings.inputs == "flow" else 3
    clips = [noise(length, channels=channels, seed=length) for length in (1, 9, 64, 65)]
    on_gpu = load_backbone(settings, resolve_precision("auto"))
    on_cpu = load_backbone(settings, "float32", "cpu")
    assert on_gpu.device.type == "cuda"

    together = list(extract(on_gpu, map(clip_of, clips), steps=8, grid=7))

    for frames, found in zip(clips, together, strict=True):
        for backbone in (on_gpu, on_cpu):
            alone = features_of(backbone, frames, steps=8)
            assert least_cosine(found.sequence, alone.sequence) > 0.999
            assert least_cosine(found.map.reshape(1, -1), alone.map.reshape(1, -1)) > 0.999


def test_a_clip_that_fails_on_the_loader_thread_fails_alone():
    clips = [ClipFrames("empty", 3, lambda _indices: []), clip_of(noise(3))]
    failure, features = extract(load_backbone(RESNET, "float16"), clips, steps=8, grid=7)
    assert isinstance(failure, ClipFailure)
    assert features.sequence.shape == (3, 2048)


def test_extraction_carries_on_in_little_memory():
    backbone, frames = load_backbone(RESNET, "float16"), noise(256)
    expected = features_of(backbone, frames, steps=256)
    torch.cuda.empty_cache()
    shortages = torch.cuda.memory_stats()["num_ooms"]
    allowed = torch.cuda.memory_reserved() + 400 * 2**20
    # This caps only the allocator of this process.
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        found = features_of(backbone, frames, steps=256)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > shortages
    assert least_cosine(found.sequence, expected.sequence) > 0.999
