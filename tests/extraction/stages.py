"""A backbone whose output can be read by eye, and the video stages run as the workflow does."""

import numpy as np
import torch

from posvc.backbones.base import Backbone, Encoded
from posvc.extraction.features import feature_shard
from posvc.extraction.flow import flow_shard
from posvc.extraction.frames import decode_shard
from posvc.extraction.index import index_features
from posvc.settings.backbones import BackboneSettings
from posvc.settings.video import FeatureRecipe, FlowSettings, FrameRequest
from posvc.store.features import FeatureSet
from posvc.store.parts import NO_DONORS

FLOW = FlowSettings("auto", median=False, fps=10, short_side=32)


class Quarters(Backbone):
    """A frame's vector is the mean of each channel in each quarter."""

    def __init__(self, weights):
        super().__init__()

    def preprocess(self, frames):
        pixels = torch.from_numpy(np.array(frames[0], np.float32)).permute(2, 0, 1)
        return torch.nn.functional.adaptive_avg_pool2d(pixels, 2)

    def forward(self, batch):
        return Encoded(batch.flatten(1)[:, None], batch[:, None])


def recipe_for(inputs, steps=4):
    backbone = BackboneSettings("custom", model=f"{__file__}:Quarters", input=inputs)
    frames = {
        "stills": FrameRequest("rgb", 64, count=steps),
        "video": FrameRequest("rgb", 64, fps=10),
        "flow": FLOW.frames,
    }[inputs]
    flow = FLOW if inputs == "flow" else None
    return FeatureRecipe(inputs, backbone, steps, 2, "auto", frames, flow)


def make_shard(folder, videos, recipe, keep="all", key="key", donors=NO_DONORS):
    """`keep` is all, flow or features, as in the config."""
    source, choices = None, (folder / "backend.json", folder / "precision.json")
    if keep == "all":
        source = folder / "frames.h5"
        decode_shard(videos, recipe.frames, source, key, 1, donors)
    if recipe.flow and keep != "features":
        flow_shard(videos, recipe.flow, source, folder / "flow.h5", choices[0], key, 1, donors)
        source = folder / "flow.h5"
    outputs = folder / "sequences.h5", folder / "maps.h5"
    feature_shard(videos, recipe, source, *outputs, *choices, key, 1, donors)
    return outputs


def make_features(folder, videos, recipe, keep="all", skip_bad=False):
    sequences, maps = make_shard(folder, videos, recipe, keep)
    index_features(recipe, [sequences], [maps], folder / "index.json", skip_bad)
    return FeatureSet(folder / "index.json")
