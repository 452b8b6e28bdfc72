"""A few numbers from each versioned unit of code, on small fixed inputs."""

import zlib
from pathlib import Path

import h5py
import numpy as np
import torch

from posvc.backbones.load import load_backbone
from posvc.datasets.demo import demo_clips, demo_scenes
from posvc.datasets.demo_render import draw
from posvc.extraction.imported import import_clips
from posvc.models.family import load_family
from posvc.models.folder.trained import read_weights
from posvc.settings.backbones import BackboneSettings
from posvc.settings.corpus import SourceSettings, TaggerSettings
from posvc.settings.families import BUILT_IN
from posvc.settings.video import FeatureRecipe
from posvc.store.flow_codec import decode_flow
from posvc.store.frames import StoredFrames
from posvc.text.taggers import load_tagger
from posvc.text.tagging import words
from posvc.text.vocabulary import Vocabulary
from tests.backbones.helpers import features_of, noise
from tests.extraction.stages import make_shard, recipe_for
from tests.models.test_contract import TINY
from tests.training.toy import GFN, make_toy, stages_of
from tests.video.films import whole

VIDEO = Path(__file__).parents[1] / "released/0.1/pan.mp4"
DEMO = SourceSettings("demo", clips=6)
RANDOM = {"weights": "random"}
BACKBONES = {
    "timm": {"model": "test_resnet.r160_in1k", **RANDOM},
    "flow_histograms": {},
    "i3d": {"input": "video", **RANDOM},
    "c3d": {"layer": "conv5b", **RANDOM},
    "torchvision": {"model": "r3d_18", "window": 2, "stride": 1, **RANDOM},
    "pytorchvideo": {"model": "x3d_xs", "window": 4, "stride": 1, "size": 64, **RANDOM},
    "custom": {"model": "tests.backbones.helpers:MeanColour", "input": "video"},
}


def sketch(*arrays):
    """Each array's size, its length, and fixed projections of it in units of that length."""
    numbers = []
    for values in (np.asarray(array, np.float64).ravel() for array in arrays):
        directions = np.random.RandomState(0).standard_normal((3, values.size))
        length = np.linalg.norm(values)
        numbers += [values.size, length, *(directions @ values / length)]
    return numbers


def tracks(folder, inputs, file):
    make_shard(folder, [whole(VIDEO)], recipe_for(inputs))
    with h5py.File(folder / file) as shard:
        (track,) = map(StoredFrames, shard.values())
        return np.stack(list(track.read(range(track.length))))


def features(folder):
    found = []
    for inputs in ("stills", "video"):
        for file in make_shard(folder / inputs, [whole(VIDEO)], recipe_for(inputs)):
            with h5py.File(file) as shard:
                found += [values[()] for values in shard.values()]
    return sketch(*found)


def tagged():
    captions = ["The man's dogs don't run up 2 hills!", *demo_clips(DEMO)[0].captions[:2]]
    return load_tagger(TaggerSettings("textblob")).tag(map(words, captions))


def backbone(kind, folder, request):
    if kind == "features":
        np.save(folder / "a.npy", np.random.RandomState(0).rand(5, 8, 3, 3))
        saved = BackboneSettings("features", path=folder)
        (clip,) = import_clips(folder, ["a"], FeatureRecipe("a", saved, 2, 2, "auto", None, None))
        return sketch(clip.sequence, clip.map)
    if kind == "vision_tower":
        from tests.vlm.tiny import save_checkpoint

        settings = save_checkpoint(folder / "tiny")
    elif kind == "transformers":
        settings = BackboneSettings(kind, "tiny", str(request.getfixturevalue("tiny_vit")))
    else:
        settings = BackboneSettings(kind, **BACKBONES[kind])
    network = load_backbone(settings, "float32", "cpu")
    for name, weight in network.named_parameters():  # whatever a library draws for them
        values = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(weight.shape)
        scale = weight[0].numel() ** -0.5 if weight.ndim > 1 else 0.3
        weight.copy_(torch.from_numpy(np.asarray(values * scale)))
    clip = features_of(network, noise(4, channels=2 if settings.inputs == "flow" else 3), 2, 2)
    return sketch(clip.sequence, clip.map)


def curves(folder):
    """The loss of each validation, or the score of a model that has none."""
    points = [point for stage in stages_of(folder) for point in stage["points"]]
    return [point["loss"] for point in points if point["loss"]] or [points[-1]["score"]]


def trained(folder, settings, stages=("pos", "xe"), **changes):
    toy, start = make_toy(folder), None
    for stage in (stage for stage in stages if stage != "pos" or settings.pos_stage()):
        start = toy.train(folder / stage, settings, stage, start, max_epochs=1, **changes)
    return curves(start)


def family(name, folder):
    if load_family(BUILT_IN[name]).pretrained_with:
        from tests.vlm.test_use import run
        from tests.vlm.tiny import make_vlm_toy, save_checkpoint

        toy = make_vlm_toy(folder, save_checkpoint(folder / "tiny"))
        return curves(run(toy, folder / "xe", max_epochs=1, learning_rate=1e-3))
    sizes = {**TINY, "retrieval": {"neighbours": 4, "temperature": 0.1}}[name]
    settings = load_family(BUILT_IN[name]).read_settings({"type": name, **sizes})
    losses = trained(folder, settings, learning_rate=1e-3)
    stored = read_weights(folder / "xe").values() if settings.untrained() else ()
    return [*losses, *sketch(*(each for each in stored if each.any()))]


def outputs_of(unit, folder, request):
    group, _, name = unit.partition("-")
    schedule = {"learning_rate": 1e-3, "decay": "linear", "warm_up": 0.3, "clip_gradient": 0.1}
    return {
        "render_demo": lambda: sketch([draw(scene) for scene in demo_scenes(DEMO)]),
        "decode": lambda: sketch(tracks(folder, "video", "frames.h5")),
        "compute_flow": lambda: sketch(decode_flow(tracks(folder, "flow", "flow.h5")) / 100),
        "extract": lambda: features(folder),
        "tag": lambda: [" ".join(part) for caption in tagged() for part in caption],
        "vocabulary": lambda: [" ".join(Vocabulary.from_captions(tagged(), 1).words)],
        "train": lambda: trained(folder, GFN, ("pos", "xe", "scst"), **schedule),
        "backbone": lambda: backbone(name, folder, request),
        "family": lambda: family(name, folder),
    }[group]()
