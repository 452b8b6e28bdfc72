"""What every backbone promises, whatever its network."""

from dataclasses import replace

import numpy as np
import pytest

from posvc.backbones.load import load_backbone
from posvc.backbones.runner import extract
from posvc.settings.backbones import BackboneSettings
from tests.backbones.helpers import clip_of, features_of, noise, relative_error

LENGTHS = (1, 9, 64, 65)


def case(name, widths, counts=(1, 2, 2, 2), steps=2, slow=False, **keys):
    """`widths` are the vector's and the map's, and `counts` the vectors for each of LENGTHS."""
    weights = None if keys["type"] in ("flow_histograms", "custom") else "random"
    settings = BackboneSettings(weights=weights, **keys)
    marks = [pytest.mark.slow] if slow else []
    return pytest.param(settings, widths, counts, steps, id=name, marks=marks)


CASES = [
    case("cnn", (512, 512), type="timm", model="resnet18.a1_in1k"),
    case("vit", (64, 64), type="timm", model="test_vit.r160_in1k"),
    case("transformers", (16, 16), type="transformers", model="tiny"),
    case("histograms", (93, 42), (1, 9, 30, 30), 30, type="flow_histograms"),
    case(
        "custom", (3, 3), type="custom", model="tests.backbones.helpers:MeanColour", input="video"
    ),
    case("r3d", (512, 512), type="torchvision", model="r3d_18", window=2, stride=4),
    case("x3d", (192, 192), type="pytorchvideo", model="x3d_xs", window=4, stride=2, size=64),
    case(
        "slowfast",
        (2304, 2304),
        slow=True,
        type="pytorchvideo",
        model="slowfast_r50",
        window=8,
        stride=1,
        size=32,
    ),
    case("irv2", (1536, 1536), (1,) * 4, 1, True, type="timm", model="inception_resnet_v2.tf_in1k"),
    case("resnet152", (2048, 2048), (1,) * 4, 1, True, type="timm", model="resnet152.tv_in1k"),
    case("i3d_rgb", (1024, 1024), (1, 2, 8, 9), 30, True, type="i3d", input="video"),
    case("i3d_flow", (1024, 1024), (1, 2, 8, 9), 30, True, type="i3d", input="flow"),
    case("c3d_fc6", (4096, 512), (1,) * 4, 1, True, type="c3d", layer="fc6"),
    case("c3d_conv5b", (512, 512), (2,) * 4, 16, True, type="c3d", layer="conv5b"),
]


@pytest.mark.parametrize("settings, widths, counts, steps", CASES)
def test_contract(settings, widths, counts, steps, request):
    if settings.type in ("transformers", "pytorchvideo"):
        pytest.importorskip(settings.type)
    if settings.type == "transformers":
        settings = replace(settings, weights=str(request.getfixturevalue("tiny_vit")))
    backbone = load_backbone(settings, "float32", "cpu")
    channels = 2 if settings.inputs == "flow" else 3
    clips = [noise(length, 31 + length, 61, channels, seed=length) for length in LENGTHS]

    results = list(extract(backbone, [clip_of(c, str(len(c))) for c in clips], steps, grid=5))

    assert [result.id for result in results] == [str(length) for length in LENGTHS]
    assert [result.sequence.shape for result in results] == [(n, widths[0]) for n in counts]
    for result in results:
        assert result.map.shape == (widths[1], 5, 5)
        assert result.sequence.dtype == result.map.dtype == np.float32
        assert np.isfinite(result.sequence).all() and np.isfinite(result.map).all()
    assert not np.array_equal(results[0].sequence[0], results[1].sequence[0])
    alone = features_of(backbone, clips[1], steps, grid=5)
    assert relative_error(alone.sequence, results[1].sequence) < 1e-5
    assert relative_error(alone.map, results[1].map) < 1e-5
