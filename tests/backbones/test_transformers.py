"""Every architecture that posvc accepts, against the library's own forward pass."""

import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.nn.functional import adaptive_avg_pool2d

from posvc.backbones.load import load_backbone
from posvc.backbones.runner import extract
from posvc.backbones.transformers_models import IMAGE_ENCODERS, VIDEO_ENCODERS
from posvc.backbones.weights import weights_problem
from posvc.errors import PosvcError
from posvc.settings.backbones import BackboneSettings
from tests.backbones.helpers import clip_of, features_of, least_cosine, noise, relative_error

hf = pytest.importorskip("transformers")
from tests.backbones.tiny_transformers import FRAMES, PATCH, SIDE, save_tiny  # noqa: E402

QUICK = ("blip", "clip", "dinov2", "ijepa", "resnet", "siglip")
APART = ("siglip2", "siglip2_vision_model", "vit_mae")
GRID = SIDE // PATCH


def settings_for(folder, **keys):
    return BackboneSettings("transformers", "tiny", weights=str(folder), **keys)


def load(folder, precision="float32", **keys):
    return load_backbone(settings_for(folder, **keys), precision, "cpu")


def check(found, vectors, cells):
    """`cells` is (windows, rows, columns, channels)."""
    assert relative_error(found.sequence, vectors.numpy()) < 1e-4
    assert relative_error(found.map, cells.mean(0).permute(2, 0, 1).numpy()) < 1e-4


@pytest.mark.parametrize(
    "kind",
    [
        pytest.param(kind, marks=[] if kind in QUICK else pytest.mark.slow)
        for kind in IMAGE_ENCODERS
        if kind not in APART
    ],
)
def test_an_image_encoder_gives_the_librarys_own_output(kind, tmp_path):
    if kind not in hf.CONFIG_MAPPING:
        pytest.skip(f"this transformers has no {kind}")
    model, processor = save_tiny(kind, tmp_path)
    frames = noise(2)
    pixels = processor([torch.tensor(f).permute(2, 0, 1) for f in frames], return_tensors="pt")
    output = getattr(model, "vision_model", model)(pixels["pixel_values"])
    last = output.last_hidden_state
    if last.ndim == 4:
        cells, vectors = last.permute(0, 2, 3, 1), last.mean((2, 3))
    else:
        side = 2 if kind in ("dinov3_convnext", "hiera", "levit", "pvt") else GRID
        cells = last[:, -side * side :].unflatten(1, (side, side))
        vectors = last.mean(1) if kind == "ijepa" else last[:, 0]  # I-JEPA has no class token
    if output.get("pooler_output") is not None:
        vectors = output.pooler_output.flatten(1)
    assert cells.shape[1] > 1 and relative_error(cells[0].numpy(), cells[1].numpy()) > 1e-2

    check(features_of(load(tmp_path), frames, grid=cells.shape[1]), vectors, cells)


def test_vit_mae_sees_every_patch_in_its_place(tmp_path):
    model, processor = save_tiny("vit_mae", tmp_path, hf.ViTMAEForPreTraining)
    frames = noise(2)
    model.config.mask_ratio = 0.0
    output = model.vit(**processor(list(frames), return_tensors="pt"))
    shuffled = output.last_hidden_state[:, 1:]
    cells = torch.stack(
        [row[order] for row, order in zip(shuffled, output.ids_restore, strict=True)]
    )

    found = features_of(load(tmp_path), frames, grid=GRID)

    check(found, output.last_hidden_state[:, 0], cells.unflatten(1, (GRID, GRID)))


@pytest.mark.parametrize("kind", ["siglip2", "siglip2_vision_model"])
def test_naflex_keeps_each_clips_aspect_ratio(kind, tmp_path):
    model, processor = save_tiny(kind, tmp_path)
    clips = {(3, 5): noise(2, 30, 50), (5, 3): noise(2, 50, 30)}
    results = extract(load(tmp_path), map(clip_of, clips.values()), steps=2, grid=3)
    for found, (shape, frames) in zip(results, clips.items(), strict=True):
        inputs = processor(list(frames), return_tensors="pt")  # padded from 15 patches to 16
        names = ("pixel_values", "pixel_attention_mask", "spatial_shapes")
        output = getattr(model, "vision_model", model)(*(inputs[name] for name in names))
        maps = output.last_hidden_state[:, :15].unflatten(1, shape).permute(0, 3, 1, 2)
        check(found, output.pooler_output, adaptive_avg_pool2d(maps, 3).permute(0, 2, 3, 1))


def test_a_blip_captioner_gives_its_vision_model(tmp_path):
    model, processor = save_tiny("blip", tmp_path, hf.BlipForConditionalGeneration)
    expected = model.vision_model(**processor(list(noise(2)), return_tensors="pt")).pooler_output
    assert relative_error(features_of(load(tmp_path), noise(2)).sequence, expected.numpy()) < 1e-4


@pytest.mark.parametrize("kind", VIDEO_ENCODERS)
def test_a_video_encoder_gives_the_librarys_own_output(kind, tmp_path):
    model, processor = save_tiny(kind, tmp_path)
    frames = noise(4 * FRAMES)
    windows = [list(frames[start : start + 2 * FRAMES : 2]) for start in (0, 2 * FRAMES)]
    (pixels,) = processor(windows, return_tensors="pt").values()
    output = model.get_video_features(pixels) if kind == "xclip" else model(pixels)
    tokens = output.last_hidden_state
    vectors, cells = {
        "videomae": lambda: (tokens.mean(1), tokens.reshape(2, 2, GRID, GRID, -1).mean(1)),
        "vjepa2": lambda: (tokens.mean(1), tokens.reshape(2, 2, GRID, GRID, -1).mean(1)),
        "timesformer": lambda: (tokens[:, 0], tokens[:, 1:].reshape(2, GRID, GRID, 4, -1).mean(3)),
        "vivit": lambda: (output.pooler_output, tokens[:, 1:].reshape(4, GRID, GRID, -1)),
        "xclip": lambda: (output.pooler_output, tokens[:, 1:].reshape(8, GRID, GRID, -1)),
    }[kind]()

    found = features_of(load(tmp_path, input="video", stride=2), frames, grid=GRID)

    check(found, vectors, cells)
    reduced = features_of(load(tmp_path, "bfloat16", input="video", stride=2), frames)
    assert least_cosine(reduced.sequence, found.sequence) > 0.99


@pytest.mark.parametrize("kind", VIDEO_ENCODERS)
def test_a_change_in_one_place_of_a_video_shows_in_that_cell_of_the_map(kind, tmp_path):
    save_tiny(kind, tmp_path)
    backbone = load(tmp_path)
    grey = np.full((FRAMES, SIDE, SIDE, 3), 128, np.uint8)
    marked = grey.copy()
    marked[:, 9:15, 17:23] = 255, 0, 0
    first, second = (features_of(backbone, frames, grid=GRID).map for frames in (grey, marked))
    assert divmod(np.linalg.norm(first - second, axis=0).argmax(), GRID) == (1, 2)


def test_a_videomae_classifier_loads_in_its_published_layout(tmp_path):
    model, processor = save_tiny("videomae", tmp_path, hf.VideoMAEForVideoClassification)
    weights = load_file(tmp_path / "model.safetensors")
    renamed = {
        key.replace("query.bias", "q_bias").replace("value.bias", "v_bias"): value
        for key, value in weights.items()
    }
    save_file(renamed, tmp_path / "model.safetensors")
    frames = noise(FRAMES)
    expected = model(**processor(list(frames), return_tensors="pt")).logits
    vectors = torch.tensor(features_of(load(tmp_path), frames).sequence)
    torch.testing.assert_close(model.classifier(model.fc_norm(vectors)), expected)


def test_vjepa2_takes_a_shorter_window(tmp_path):
    save_tiny("vjepa2", tmp_path)
    assert len(features_of(load(tmp_path, window=2), noise(8)).sequence) == 4


def test_tokens_of_an_oblong_picture_are_not_laid_out_as_a_square(tmp_path):
    save_tiny("dinov2", tmp_path)
    hf.ViTImageProcessor(size={"height": 16, "width": 64}).save_pretrained(tmp_path)
    with pytest.raises(PosvcError, match="64 x 16"):
        features_of(load(tmp_path), noise(1))


@pytest.mark.parametrize(
    "kind, file, changes, reason",
    [
        ("vit", "config.json", {"hidden_size": "wide"}, "Cannot load tiny"),
        ("vit", "preprocessor_config.json", {"crop_size": 24}, "what its processor gave it"),
        ("videomae", "preprocessor_config.json", {"crop_size": 24}, "what its processor gave it"),
    ],
)
def test_a_folder_with_a_wrong_value_is_refused(tmp_path, kind, file, changes, reason):
    save_tiny(kind, tmp_path)
    (tmp_path / file).write_text(json.dumps(json.loads((tmp_path / file).read_text()) | changes))
    with pytest.raises(PosvcError, match=reason):
        features_of(load(tmp_path), noise(1))


@pytest.mark.parametrize(
    "config, keys, reason",
    [
        ({"model_type": "bert"}, {}, "architecture 'bert'"),
        ({"model_type": "detr"}, {}, "architecture 'detr'"),  # its 100 queries would pass as a map
        ({"model_type": "smolvlm"}, {}, "architecture 'smolvlm'"),
        ({"model_type": "timesformer", "attention_type": "space_only"}, {}, "space_only"),
        ({"model_type": "vit"}, {"stride": 2}, "Remove its `stride`"),
        ({"model_type": "videomae"}, {"window": 2}, "Remove its `window`"),
        (3, {}, "Cannot read"),
    ],
)
def test_the_rest_is_refused_before_any_job(tmp_path, config, keys, reason):
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert reason in weights_problem(settings_for(tmp_path, **keys))


def test_the_docs_name_every_architecture(pytestconfig):
    page = (pytestconfig.rootpath / "docs/backbones.md").read_text(encoding="utf-8")
    assert [kind for kind in IMAGE_ENCODERS + VIDEO_ENCODERS if f"`{kind}`" not in page] == []
