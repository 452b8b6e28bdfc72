"""What release 0.1 stored opens whole, and gives what it gave then."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

from posvc import Captioner
from posvc.inference.captions import caption_split
from posvc.inference.export import export
from posvc.inference.stored import read_traces
from posvc.inference.traces import trace_clips
from posvc.models.folder.finished import open_model
from posvc.models.folder.history import read_history
from posvc.models.folder.manifest import read_manifest
from posvc.report.model_card import write_card
from posvc.settings.config import ExperimentDefinition
from posvc.settings.load import load_config
from posvc.settings.search import SearchSettings
from posvc.store import hdf5
from posvc.store.features import FeatureSet
from posvc.store.flow_codec import decode_flow
from posvc.store.frames import StoredFrames

STORED = Path(__file__).with_name("0.1")
INDEX = STORED / "features/index.json"
EXPECTED = json.loads((STORED / "expected.json").read_text())
MOVES = {"right": (2, 0), "down": (0, 2), "left": (-2, 0), "up": (0, -2)}  # a second of each
STREAMS = {"gfn": [INDEX, INDEX], "asgn": [INDEX]}


def digest(arrays):
    return hashlib.sha256(np.stack(list(arrays)).tobytes()).hexdigest()[:16]


def read_track(name, kind):
    with hdf5.open_file(STORED / f"{name}.h5") as file:
        header, track = hdf5.read_header(file, kind), StoredFrames(file["pan"])
        assert (header.settings["fps"], header.failures, track.seconds) == (5, {}, 4)
        return np.stack(list(track.read(range(track.length))))


@pytest.mark.parametrize(("name", "shape"), [("rgb", (20, 32, 32, 3)), ("grey", (20, 32, 32))])
def test_frames(name, shape):
    frames = read_track(name, "frames")
    assert (frames.shape, digest(frames)) == (shape, EXPECTED["digests"][name])


def test_flow():
    levels = read_track("flow", "flow")
    assert digest(levels) == EXPECTED["digests"]["flow"]
    moved = np.median(decode_flow(levels[::5]), axis=(1, 2))
    np.testing.assert_allclose(moved, list(MOVES.values()), atol=0.2)


def test_features():
    features = FeatureSet(INDEX)
    assert (features.clips, features.failures) == (tuple(sorted(MOVES)), {})
    assert features.producer["flow_backend"] == "opencv"
    assert digest(map(features.sequence, MOVES)) == EXPECTED["digests"]["sequences"]
    assert digest(map(features.map, MOVES)) == EXPECTED["digests"]["maps"]


@pytest.mark.parametrize("family", STREAMS)
def test_a_model_says_the_same_of_its_stored_features(tmp_path, family):
    model, expected = STORED / "models" / family, EXPECTED["models"][family]
    runs, search = read_manifest(model)
    caption_split(runs, list(MOVES), STREAMS[family], "test", search, tmp_path / "captions.json")
    trace_clips(model, STREAMS[family], list(MOVES), search, tmp_path / "traces.json")
    said = {each["image_id"]: each for each in json.loads((tmp_path / "captions.json").read_text())}
    traces = read_traces(tmp_path / "traces.json")
    for clip, then in expected.items():
        assert (said[clip]["caption"], said[clip]["pos"]) == (then["caption"], then["pos"])
        np.testing.assert_allclose(traces[clip]["attention"], then["attention"], atol=1e-4)


@pytest.mark.parametrize("family", STREAMS)
def test_an_exported_model_says_the_same_of_the_video(tmp_path, family):
    export(STORED / "models" / family, tmp_path / "copy", False, False, write_card)
    card = (tmp_path / "copy/README.md").read_text()
    assert "| POS generator | not recorded | not recorded |" in card
    captioner = Captioner.load(tmp_path / "copy")
    for second, clip in enumerate(MOVES):
        found = captioner.caption(STORED / "pan.mp4", start=second, end=second + 1)
        assert found.caption == EXPECTED["models"][family][clip]["caption"]


def test_what_a_models_records_lack_is_filled_in():
    folder = STORED / "models/asgn"
    finished = open_model(folder, ExperimentDefinition(), load_config({}))
    assert (finished.model.sentinel, finished.model.shortcuts) == ("activations", False)
    assert finished.search == SearchSettings(2, 8, "beam")
    lacking = [(s["training"], s["clips"], s["diagnostics"]) for s in read_history(folder)]
    assert lacking == [(None, None, [])] * 2
