"""A GFN small enough to check by hand, and inputs for it."""

from dataclasses import replace

import numpy as np
import torch

from posvc.models.batch import Captions, Videos
from posvc.models.gfn.model import Gfn
from posvc.models.gfn.pos import END
from posvc.models.gfn.settings import GfnSettings

SETTINGS = GfnSettings(
    type="gfn",
    embedding_size=6,
    hidden_size=8,
    pos_hidden_size=7,
    attention_size=5,
    dropout=0.3,
    feature_dropout=0.1,
    alignment="pad",
    fusion="cross_gating",
    guidance="predicted",
)
WIDTHS = (4, 3)
WORDS = 11


def make_model(words=WORDS, seed=0, widths=WIDTHS, **changes):
    """Large random weights and statistics, so that every term shows in the output."""
    torch.manual_seed(seed)
    model = Gfn(replace(SETTINGS, **changes), widths, words).eval()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.normal_(std=0.6)
        for module in model.modules():
            if isinstance(module, torch.nn.BatchNorm1d):
                module.running_mean.normal_()
                module.running_var.uniform_(0.5, 2)
        if model.pos_modules():
            model.pos.output.bias[END] += 1.5
    return model


def make_clips(steps=((5, 2), (1, 1), (3, 4), (6, 6))):
    random = np.random.default_rng(0)
    return [
        [random.standard_normal(shape, np.float32) for shape in zip(clip, WIDTHS, strict=True)]
        for clip in steps
    ]


def make_videos():
    return Videos.of(make_clips())


ROWS = [2, 0, 0, 3, 1, 2]
SENTENCES = [[4, 5], [6, 7, 8, 9, 10], [4], [10, 9, 3], [5, 5, 6, 7], [8, 4, 6]]
TAGS = [[7, 1], [7, 2, 1, 0, 0], [1], [10, 1, 0], [3, 0, 7, 1], [7, 1, 0]]


def make_captions():
    return Captions.of(ROWS, SENTENCES, [[*tags, END] for tags in TAGS])
