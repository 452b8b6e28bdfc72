"""Whatever a model folder holds, loading and using it ends in a caption or in a PosvcError."""

import json
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from posvc import Captioner, PosvcError
from posvc.files import to_json
from posvc.models.folder.recipe import Stream
from posvc.settings.backbones import BackboneSettings
from posvc.settings.video import FeatureRecipe, FlowSettings
from tests.inference.folders import edit, make_folder, no_downloads, stream
from tests.training.toy import ASGN, GFN, SA_LSTM
from tests.video.films import cards, encode

TEXTS = ["captioner.json", "recipe.json", "vocabulary.json"]
ODD = [
    *(None, True, False, 0, 1, 3, -1, 2.0, 0.5, 1e308, float("nan"), 10**6, 10**9, 2**63, 10**400),
    *("", "2", ".", "..", "../..", "/", "~", "~nobody-here/x", "x" * 5000, "\0", "\ud800", "é"),
    *("a.py:B", "os:getcwd", "https://weights.invalid/w.pt", "http://[", "sha256:00000000"),
    *("gfn", "asgn", "sa-lstm", "pos", "none", "mcb", "lu", "EOS", "NOUN", "auto", "float16"),
    *("custom", "features", "transformers", "flow", "video", "grey", "triton", "opencv-cuda"),
]
VALUES = st.recursive(
    st.sampled_from(ODD),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=3,
)


def flow_stream():
    flow = FlowSettings("opencv", False, 5, 32)
    backbone = BackboneSettings("flow_histograms")
    recipe = FeatureRecipe("flow", backbone, 2, 2, "float32", flow.frames, flow)
    producer = {"weights": "none", "precision": "float32", "flow_backend": "opencv"}
    return Stream(93, json.loads(to_json(recipe)), producer)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    encode(root / "clip.mp4", cards(4))
    made = [
        make_folder(root / "gfn", replace(GFN, guidance="control"), (stream(), stream())),
        make_folder(root / "asgn", ASGN),
        make_folder(root / "sa-lstm", SA_LSTM, (flow_stream(),)),
    ]
    assert all(Captioner.load(folder).caption(root / "clip.mp4").caption for folder in made)
    return made


def places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for key, child in children:
        yield (*path, key)
        if isinstance(child, dict | list):
            yield from places(child, (*path, key))


def use(folder, path, change):
    sound = path.read_bytes()
    try:
        change()
        with no_downloads(), suppress(PosvcError):
            captioner = Captioner.load(folder)
            captioner.caption(folder.with_name("clip.mp4"))
            captioner.captions(folder.with_name("clip.mp4"), diverse=2)
    finally:
        path.write_bytes(sound)


@given(st.data())
def test_any_value_in_any_place(folders, data):
    folder = data.draw(st.sampled_from(folders))
    path = folder / data.draw(st.sampled_from([*TEXTS, "recipe.json", "recipe.json"]))
    keys = data.draw(st.sampled_from(list(places(json.loads(path.read_text())))))
    value = data.draw(st.sampled_from(ODD) | VALUES)
    use(folder, path, lambda: edit(path, keys, value))


@given(st.data())
def test_any_bytes_in_any_file(folders, data):
    folder = data.draw(st.sampled_from(folders))
    path = folder / data.draw(st.sampled_from([*TEXTS, "model.safetensors"]))
    content = path.read_bytes()
    start = data.draw(st.integers(0, min(len(content), 4000)) | st.integers(0, len(content)))
    patch = data.draw(st.binary(min_size=1, max_size=8) | st.sampled_from([b"9", b"0", b"I8 "]))
    use(
        folder,
        path,
        lambda: path.write_bytes(content[:start] + patch + content[start + len(patch) :]),
    )
