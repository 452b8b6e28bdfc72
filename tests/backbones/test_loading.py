"""Loaded and rewritten for speed, a network still computes what its library does."""

import shutil

import numpy as np
import pytest
import timm
import torch
import torchvision
from safetensors.torch import load_file, save_file
from torch import nn

from posvc.backbones.checkpoints import read_checkpoint
from posvc.backbones.folding import fold_batch_norms
from posvc.backbones.load import load_backbone, precision_problem, resolve_precision
from posvc.backbones.weights import weights_problem
from posvc.errors import PosvcError
from posvc.settings.backbones import BackboneSettings
from tests.backbones.helpers import features_of, least_cosine, noise, relative_error

TINY_CNN = "test_resnet.r160_in1k"


def load(precision="float32", **keys):
    return load_backbone(BackboneSettings(**keys), precision, "cpu")


def as_if_trained(network):
    """Give every BatchNorm something to do."""
    torch.manual_seed(0)
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d | nn.BatchNorm3d):
            for tensor in (module.weight, module.running_var):
                nn.init.uniform_(tensor, 0.5, 1.5)
            for tensor in (module.bias, module.running_mean):
                nn.init.normal_(tensor, std=0.1)
    return network.eval().requires_grad_(False)


def saved(weights, folder):
    torch.save(weights, folder / "weights.pt")
    return str(folder / "weights.pt")


@pytest.mark.parametrize(
    "model",
    [
        TINY_CNN,
        "test_efficientnet.r160_in1k",
        "test_convnext.r160_in1k",
        "test_vit.r160_in1k",
        "test_mambaout",  # channels-last maps
    ],
)
def test_timm_features_are_timms_own(model, tmp_path):
    network = as_if_trained(timm.create_model(model))
    backbone = load(type="timm", model=model, weights=saved(network.state_dict(), tmp_path))
    assert not any(isinstance(module, nn.BatchNorm2d) for module in backbone.modules())
    frames = noise(1)
    image = backbone.preprocessing.scale(backbone.preprocess(frames)[None]).contiguous()
    (last,) = network.forward_intermediates(image, indices=1, norm=True, intermediates_only=True)

    found = features_of(backbone, frames, grid=last.shape[-1])

    expected = network.forward_head(network.forward_features(image), pre_logits=True)
    assert relative_error(found.sequence, expected) < 1e-4
    assert found.map.shape == (network.num_features, *last.shape[2:])
    if "efficientnet" not in model:  # whose last convolution timm counts as part of the head
        assert relative_error(found.map, last[0]) < 1e-4


def test_a_norm_is_not_folded_into_a_convolution_that_something_else_reads():
    class Shortcut(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.norm = nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3)

        def forward(self, x):
            x = self.conv(x)
            return torch.cat([self.norm(x), x])

    network, image = as_if_trained(Shortcut()), torch.randn(1, 3, 4, 4)
    expected = network(image)
    fold_batch_norms(network, lambda: network(image))
    assert torch.equal(network(image), expected)


@pytest.mark.parametrize(
    "model, window, head",
    [
        ("r3d_18", 2, "fc"),
        pytest.param("swin3d_t", 2, "head", marks=pytest.mark.slow),
    ],
)
def test_a_torchvision_vector_is_what_its_classifier_reads(model, window, head, tmp_path):
    network = as_if_trained(torchvision.models.get_model(model))
    weights = saved(network.state_dict(), tmp_path)
    backbone = load(type="torchvision", model=model, window=window, stride=1, weights=weights)
    setattr(network, head, nn.Identity())
    frames = noise(window)
    expected = network(backbone.preprocessing.scale(backbone.preprocess(frames)[None]))
    assert relative_error(features_of(backbone, frames).sequence, expected) < 1e-4


def test_pytorchvideo_loads_its_published_layout(tmp_path):
    network = as_if_trained(pytest.importorskip("pytorchvideo.models.hub").x3d_xs())
    weights = saved({"model_state": network.state_dict(), "cfg": "TRAIN: ..."}, tmp_path)
    backbone = load(
        type="pytorchvideo", model="x3d_xs", window=4, stride=1, size=64, weights=weights
    )
    frames = noise(4)
    clip = backbone.preprocessing.scale(backbone.preprocess(frames)[None])
    expected = nn.Sequential(*network.blocks[:-1])(clip).mean((2, 3, 4))
    assert relative_error(features_of(backbone, frames).sequence, expected) < 1e-4


def test_a_transformer_with_no_trained_pooler_gives_its_class_token(tiny_vit):
    from transformers import ViTForImageClassification

    backbone = load(type="transformers", model="tiny", weights=str(tiny_vit))
    network = ViTForImageClassification.from_pretrained(tiny_vit).requires_grad_(False)
    frames = noise(1)
    tokens = network.vit(backbone.preprocess(frames)[None]).last_hidden_state
    found = features_of(backbone, frames, grid=4)
    assert relative_error(found.sequence, tokens[:, 0]) < 1e-5
    assert relative_error(found.map[:, 1, 2], tokens[0, 1 + 4 + 2]) < 1e-5


def test_a_partial_transformers_checkpoint_is_refused(tiny_vit, tmp_path):
    folder = shutil.copytree(tiny_vit, tmp_path / "partial")
    weights = load_file(tiny_vit / "model.safetensors")
    del weights["vit.layernorm.weight"]
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(PosvcError, match=r"partial is not a whole .*\(layernorm.weight\)"):
        load(type="transformers", model="tiny", weights=str(folder))


def test_a_partial_timm_checkpoint_is_refused(tmp_path):
    weights = timm.create_model(TINY_CNN).state_dict()
    del weights["bn1.weight"]
    with pytest.raises(PosvcError, match=r"weights.pt is not a whole .*bn1.weight"):
        load(type="timm", model=TINY_CNN, weights=saved(weights, tmp_path))


def test_a_checkpoint_from_a_training_script_is_read(tmp_path):
    saved({"epoch": 3, "state_dict": {"module.fc.bias": torch.ones(1)}}, tmp_path)
    assert read_checkpoint(tmp_path / "weights.pt") == {"fc.bias": torch.ones(1)}


def test_code_in_a_checkpoint_is_never_run(tmp_path):
    class Touches:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    with pytest.raises(PosvcError, match="never unpickles"):
        load(type="timm", model=TINY_CNN, weights=saved({"w": Touches()}, tmp_path))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["w.pt", "w.safetensors"])
@pytest.mark.parametrize("content", [b"", b"version https://git-lfs.github.com/spec/v1\n"])
def test_a_file_that_is_no_checkpoint_is_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(PosvcError, match=f"Cannot read .*{name}"):
        read_checkpoint(tmp_path / name)


def test_random_weights_are_the_same_for_every_job_and_say_so():
    first = load(type="timm", model=TINY_CNN, weights="random")
    torch.manual_seed(123)
    second = load(type="timm", model=TINY_CNN, weights="random")
    assert first.weights_name == "random"
    assert np.array_equal(*(features_of(backbone, noise(1)).map for backbone in (first, second)))


def test_bfloat16_changes_features_only_slightly():
    exact, reduced = (
        features_of(load(precision, type="timm", model=TINY_CNN, weights="random"), noise(2))
        for precision in ("float32", "bfloat16")
    )
    assert not np.array_equal(exact.sequence, reduced.sequence)
    assert least_cosine(exact.sequence, reduced.sequence) > 0.995


@pytest.mark.parametrize("native, chosen", [(True, "bfloat16"), (False, "float32")])
def test_a_cpu_reduces_precision_only_with_instructions_for_it(monkeypatch, native, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native}, False)
    assert resolve_precision("auto") == chosen
    assert (precision_problem("bfloat16") is None) == native


def test_a_misspelt_model_suggests_the_nearest():
    problem = weights_problem(BackboneSettings("timm", "resnet152.tv_1k"))
    assert "The nearest are resnet152.tv_in1k" in problem


def test_a_class_in_the_users_file_gets_its_weights(tmp_path):
    source = tmp_path / "my net.py"
    source.write_text("from tests.backbones.helpers import MeanColour as Mine\nother = 1\n")
    weights = saved({}, tmp_path)
    backbone = load(type="custom", model=f"{source}:Mine", input="stills", weights=weights)
    assert str(backbone.weights) == weights
    for name, reason in [("Absent", "Cannot import"), ("other", "must be a subclass")]:
        with pytest.raises(PosvcError, match=reason):
            load(type="custom", model=f"{source}:{name}", input="stills")
