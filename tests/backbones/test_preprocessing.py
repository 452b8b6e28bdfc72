"""Which frames each backbone reads, and the numbers that its network receives."""

import cv2
import numpy as np
import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torchvision.models.video import R3D_18_Weights

from posvc.backbones.base import fixed_windows
from posvc.backbones.load import load_backbone
from posvc.settings.backbones import BackboneSettings
from posvc.store.flow_codec import encode_flow
from tests.backbones.helpers import noise

# Coarse enough to resize alike in any library, and fine enough that a shift of one pixel shows.
PICTURE = cv2.resize(noise(1, 45, 80)[0], (640, 360), interpolation=cv2.INTER_CUBIC)


def load(**keys):
    return load_backbone(BackboneSettings(weights="random", **keys), "float32", "cpu")


def network_input(backbone, frames):
    return backbone.preprocessing.scale(backbone.preprocess(frames)[None])[0].numpy()


def opencv_crop(picture, size, top, left, side):
    resized = cv2.resize(picture, size, interpolation=cv2.INTER_LINEAR).astype(np.float32)
    return resized[top : top + side, left : left + side].transpose(2, 0, 1)[:, None]


@pytest.fixture(scope="module")
def i3d():
    return load(type="i3d", input="video")


@pytest.mark.parametrize(
    "model, side",
    [
        ("resnet18.a1_in1k", 224),
        pytest.param("resnet152.tv_in1k", 224, marks=pytest.mark.slow),
        pytest.param("inception_resnet_v2.tf_in1k", 299, marks=pytest.mark.slow),
    ],
)
def test_timm_models_get_what_timms_own_transform_gives(model, side):
    backbone = load(type="timm", model=model)
    config = timm.data.resolve_model_data_config(backbone.network)
    for picture in (PICTURE, PICTURE.transpose(1, 0, 2), PICTURE[:101, :133]):
        expected = timm.data.create_transform(**config)(Image.fromarray(picture)).numpy()
        found = network_input(backbone, [picture])
        assert found.shape == (3, side, side)
        assert np.abs(found - expected).max() * min(config["std"]) * 255 < 2.1


def test_transformers_models_get_their_recorded_size_and_colours(tiny_vit):
    settings = BackboneSettings("transformers", model="tiny", weights=str(tiny_vit))
    orange = np.full((3, 50, 3), (255, 102, 0), np.uint8)  # three rows, so axes could be mistaken
    found = load_backbone(settings, "float32", "cpu").preprocess([orange])
    assert found.shape == (3, 32, 32)
    assert found[:, 9, 9].tolist() == pytest.approx([1.8, 0.8, -1.5], abs=1e-5)


def test_i3d_gets_the_centre_of_short_side_256_in_minus_one_to_one(i3d):
    expected = opencv_crop(PICTURE, (455, 256), 16, 116, 224) / 127.5 - 1
    np.testing.assert_allclose(network_input(i3d, [PICTURE]), expected, atol=1.6 / 127.5)


@pytest.mark.parametrize(
    "height, expected", [(256, (0.25, -1)), (128, (0.5, -1)), (512, (1 / 8, -0.5))]
)
def test_i3d_flow_is_x_then_y_over_20_pixels_at_short_side_256(height, expected):
    field = encode_flow(np.full((height, 2 * height, 2), (5, -30), np.float32))
    found = network_input(load(type="i3d", input="flow"), [field])
    assert found.shape == (2, 1, 224, 224)
    assert found[:, 0, 7, 7].tolist() == pytest.approx(expected, abs=0.005)


def test_i3d_keeps_the_short_last_window_and_skips_unused_ones(i3d):
    def windows(length, steps):
        return [(window.frames, list(window.keep)) for window in i3d.windows(length, steps)]

    assert windows(65, 30) == [(range(64), list(range(8))), (range(64, 65), [0])]
    assert windows(640, 2) == [(range(128, 192), [4]), (range(448, 512), [4])]


def test_c3d_gets_the_centre_of_short_side_128_less_its_mean_in_whole_windows():
    conv5b = load(type="c3d", layer="conv5b")
    mean = np.reshape([104, 117, 128], (3, 1, 1, 1))
    expected = opencv_crop(PICTURE, (227, 128), 8, 58, 112) - mean
    np.testing.assert_allclose(network_input(conv5b, [PICTURE]), expected, atol=1.6)
    for stills, size in [(1, 16), (16, 16), (30, 32), (32, 32)]:
        (window,) = conv5b.windows(stills, steps=32)
        assert (len(window.frames), set(window.frames)) == (size, set(range(stills)))


def test_c3d_fc6_reads_runs_of_16_frames():
    windows = load(type="c3d", layer="fc6").windows(40, steps=30)
    assert [window.frames for window in windows] == [range(16), range(16, 32), range(24, 40)]


def test_torchvision_models_get_what_their_own_transform_gives():
    backbone = load(type="torchvision", model="r3d_18", window=16, stride=2)
    frames = np.stack([PICTURE, PICTURE[::-1]])
    expected = R3D_18_Weights.DEFAULT.transforms()(torch.from_numpy(frames).permute(0, 3, 1, 2))
    np.testing.assert_allclose(network_input(backbone, frames), expected, atol=1.6 / 255 / 0.21)
    assert [window.frames for window in backbone.windows(64, 30)] == [
        range(0, 32, 2),
        range(32, 64, 2),
    ]


def test_pytorchvideo_models_get_a_centre_square_with_the_kinetics_mean():
    pytest.importorskip("pytorchvideo")
    backbone = load(type="pytorchvideo", model="x3d_xs", window=4, stride=12, size=180)
    expected = (opencv_crop(PICTURE, (320, 180), 0, 70, 180) / 255 - 0.45) / 0.225
    np.testing.assert_allclose(network_input(backbone, [PICTURE]), expected, atol=1.6 / 255 / 0.225)


@given(st.integers(1, 500), st.integers(1, 40), st.integers(1, 20), st.integers(1, 8))
def test_fixed_windows_are_whole_ordered_and_inside_the_clip(length, steps, size, stride):
    windows = [list(window.frames) for window in fixed_windows(length, steps, size, stride)]
    assert 1 <= len(windows) <= steps
    assert windows == sorted(windows)
    for frames in windows:
        assert len(frames) == size and frames == sorted(frames)
        assert frames[0] >= 0 and frames[-1] < length
