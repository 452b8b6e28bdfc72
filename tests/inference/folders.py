"""Model folders as `publish` writes them, with untrained weights and a tiny backbone."""

import json
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from unittest import mock

import torch

from posvc.files import to_json
from posvc.models.family import load_family
from posvc.models.folder.manifest import publish
from posvc.models.folder.recipe import ModelRecipe, Stream
from posvc.models.folder.trained import save_model
from posvc.settings.backbones import BackboneSettings
from posvc.settings.search import SearchSettings
from posvc.settings.video import FeatureRecipe, FrameRequest
from posvc.text.vocabulary import Vocabulary
from tests.training.toy import SA_LSTM, family_of, tag

TINY = BackboneSettings("timm", model="test_resnet", weights="random")
TINY_WIDTH = 96


def stream(backbone=TINY, width=TINY_WIDTH, weights="random"):
    frames = FrameRequest("rgb", 32, count=2)
    recipe = FeatureRecipe("net", backbone, 2, 2, "float32", frames, None)
    producer = {"weights": weights, "precision": "float32", "flow_backend": None}
    return Stream(width, json.loads(to_json(recipe)), producer)


def make_folder(folder, settings=SA_LSTM, streams=None, members=1, backbones=None, file=None):
    streams, run = streams or (stream(),), folder.with_name(f"{folder.name}-run")
    vocabulary = Vocabulary.from_captions(map(tag, ["a cat is running", "the small dog"]), 1)
    torch.manual_seed(0)
    family = load_family(file) if file else family_of(settings)
    model = family.build(settings, [each.width for each in streams], len(vocabulary))
    recipe = ModelRecipe(asdict(settings), "xe", 0, 8, streams, None, bool(file))
    save_model(run, model.state_dict(), vocabulary, recipe, file and Path(file).read_bytes())
    publish([run] * members, SearchSettings(2, 4), backbones or {}, folder)
    return folder


def edit(path, keys, value):
    """Set the place that `keys` lead to in a JSON file."""
    content = place = json.loads(path.read_text())
    for key in keys[:-1]:
        place = place[key]
    place[keys[-1]] = value
    path.write_text(json.dumps(content))


class Fetched(BaseException):
    """Past any `except Exception`."""


@contextmanager
def no_downloads():
    with (
        mock.patch("posvc.downloads.transfer.download", side_effect=Fetched),
        mock.patch("huggingface_hub.model_info", side_effect=Fetched),
    ):
        yield
