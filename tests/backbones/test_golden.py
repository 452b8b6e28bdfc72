"""I3D and C3D against what the public implementations compute with the same stand-in weights."""

import json
import zlib

import numpy as np
import pytest
import torch

from posvc.backbones.load import load_backbone
from posvc.errors import PosvcError
from posvc.settings.backbones import BackboneSettings
from tests.backbones.helpers import relative_error


def stand_in(key, shape):
    z = np.random.RandomState(zlib.crc32(key.encode())).standard_normal(shape)
    if len(shape) > 1:
        z = z * np.sqrt(2 / np.prod(shape[1:]))
    elif key.endswith("running_var"):
        z = 0.1 + 0.1 * abs(z)
    else:
        z = 0.4 + 0.04 * z if key.endswith("bn.weight") else 0.1 * z
    return torch.from_numpy(z.astype(np.float32))


def golden_input(*shape):
    return torch.from_numpy(np.random.RandomState(0).uniform(-1, 1, shape).astype(np.float32))


def as_mmaction(weights):
    renamed = {}
    for key, tensor in weights.items():
        layer, kind = key.split(".")
        layer = {"conv1": "conv1a", "conv2": "conv2a"}.get(layer, layer)
        if layer != "fc8":
            renamed[f"{layer}.conv.{kind}" if "conv" in layer else key] = tensor
    return renamed


@pytest.fixture(scope="module")
def files(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoints")
    layouts = json.loads((data / "golden/backbone_layouts.json").read_text())
    for name, layout in layouts.items():
        weights = {key: stand_in(key, shape) for key, shape in layout.items()}
        # The public files are older than torch's zip format.
        torch.save(weights, folder / f"{name}.pt", _use_new_zipfile_serialization=False)
        if name == "c3d":
            torch.save(as_mmaction(weights), folder / "c3d_mmaction.pt")
    yield folder
    for file in folder.iterdir():
        file.unlink()


@pytest.fixture(scope="module")
def golden(data):
    return np.load(data / "golden/backbone_outputs.npz")


def load(file, **keys):
    return load_backbone(BackboneSettings(weights=str(file), **keys), "float32", "cpu")


@pytest.mark.parametrize("name, kind, channels", [("rgb", "video", 3), ("flow", "flow", 2)])
def test_i3d_matches_the_public_implementation(files, golden, name, kind, channels):
    network = load(files / f"i3d_{name}.pt", type="i3d", input=kind).network
    for frames in (16, 21):
        found = network(golden_input(1, channels, frames, 224, 224))[0].mean((2, 3)).T
        assert relative_error(found, golden[f"i3d_{name}_{frames}"]) < 1e-4


@pytest.mark.parametrize(
    "name, red",
    [("c3d", (0 - 90.25, 0 - 97.66, 255 - 101.41)), ("c3d_mmaction", (255 - 104, -117, -128))],
)
def test_c3d_matches_in_each_layout_with_that_layouts_colours(files, golden, name, red):
    backbone = load(files / f"{name}.pt", type="c3d", layer="fc6")
    conv5b, fc6 = backbone.network(golden_input(1, 3, 16, 112, 112))
    assert relative_error(conv5b[0], golden["c3d_conv5b_16"]) < 1e-4
    assert relative_error(fc6[0], golden["c3d_fc6_16"]) < 1e-4

    pixel = torch.tensor([[255, 0, 0]], dtype=torch.uint8)
    assert backbone.preprocessing.scale(pixel)[0].tolist() == pytest.approx(red)


@pytest.mark.parametrize(
    "name, keys, reason",
    [
        ("i3d_rgb", {"type": "i3d", "input": "flow"}, r"I3D for flow.*1 misshapen \(Conv3d_1a"),
        ("i3d_rgb", {"type": "c3d", "layer": "conv5b"}, r"C3D.*16 missing \(conv1.weight"),
        ("c3d", {"type": "i3d", "input": "video"}, r"I3D for RGB.*22 unknown \(conv1.weight"),
    ],
)
def test_another_networks_checkpoint_is_refused_by_name(files, name, keys, reason):
    with pytest.raises(PosvcError, match=f"{name}.pt is not a whole checkpoint of {reason}"):
        load(files / f"{name}.pt", **keys)


def test_a_partial_checkpoint_is_refused_by_name(files, tmp_path):
    weights = torch.load(files / "i3d_rgb.pt")
    del weights["Mixed_4c.b0.bn.running_var"]
    torch.save(weights, tmp_path / "partial.pt")
    with pytest.raises(PosvcError, match=r"partial.pt .* 1 missing \(Mixed_4c.b0.bn.running_var\)"):
        load(tmp_path / "partial.pt", type="i3d", input="video")
