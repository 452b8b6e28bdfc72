"""With published weights and real frames, our features are those of each library's own pipeline."""

from itertools import islice

import av
import numpy as np
import pytest
import timm
import torch
from PIL import Image

from posvc.backbones.load import load_backbone
from posvc.backbones.weights import fetch, find_weights
from posvc.errors import PosvcError
from posvc.settings.backbones import BackboneSettings
from tests.backbones.helpers import features_of, least_cosine

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def frames(data):
    """The eleventh frame of every sixth sample clip, each at its own size."""
    found = []
    for path in sorted((data / "msvd/videos").iterdir())[::6]:
        with av.open(path) as video:
            found.append(next(islice(video.decode(video=0), 10, None)).to_ndarray(format="rgb24"))
    return found


def our_vectors(settings, frames):
    try:
        fetch(settings)
    except PosvcError as error:
        if "Cannot download" not in str(error):
            raise
        pytest.skip(str(error))
    return features_of(load_backbone(settings, "float32", "cpu"), frames).sequence


@torch.inference_mode()
def test_inception_resnet_v2_agrees_with_timms_own_pipeline(frames):
    settings = BackboneSettings("timm", "inception_resnet_v2.tf_in1k")
    found = our_vectors(settings, frames)
    source = {"file": str(find_weights(settings))}
    network = timm.create_model(settings.model, True, pretrained_cfg_overlay=source, num_classes=0)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    images = [transform(Image.fromarray(frame)) for frame in frames]
    expected = np.concatenate([network.eval()(image[None]) for image in images])

    cosine = least_cosine(found, expected)

    print(f"The least cosine over {len(frames)} frames is {cosine:.6f}.")
    assert cosine >= 0.999
    assert least_cosine(found, np.roll(expected, 1, axis=0)) < 0.9


@torch.inference_mode()
def test_dinov2_agrees_with_transformers_own_pipeline(frames):
    transformers = pytest.importorskip("transformers")
    settings = BackboneSettings("transformers", "facebook/dinov2-small")
    found = our_vectors(settings, frames[:3])
    pipeline = transformers.pipeline("image-feature-extraction", str(find_weights(settings)))
    expected = np.concatenate(pipeline([Image.fromarray(frame) for frame in frames[:3]], pool=True))
    assert least_cosine(found, expected) >= 0.999
