import json
import pickle
import subprocess
import sys

import h5py
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from posvc.errors import PosvcError
from posvc.settings.video import FrameRequest
from posvc.store import hdf5
from posvc.store.features import FeatureSet, write_feature_set, write_index
from posvc.store.flow_codec import decode_flow, encode_flow
from posvc.store.frames import StoredFrames, write_frames


def feature_set(folder, clips, **arguments):
    sequences = {clip: np.full((n + 1, 3), n) for n, clip in enumerate(clips)}
    maps = {clip: np.full((5, 2, 2), -n) for n, clip in enumerate(clips)}
    return write_feature_set(folder, sequences, maps, **arguments)


def test_flow_codec():
    flow = np.linspace(-20, 20, 4001, dtype=np.float32)
    assert np.abs(decode_flow(encode_flow(flow)) - flow).max() <= 20 / 254 + 1e-5
    extremes = np.array([-500, -20, 0, 20, 500], np.float32)
    assert encode_flow(extremes).tolist() == [1, 1, 128, 255, 255]
    assert decode_flow(encode_flow(extremes)).tolist() == [-20, -20, 0, 20, 20]


@given(frames=arrays(np.uint8, array_shapes(min_dims=3, max_dims=4)))
def test_frames_come_back_exactly(frames):
    with h5py.File("frames", "w", driver="core", backing_store=False) as file:
        write_frames(file, iter(frames), 1.5)
        stored = StoredFrames(file)
        assert (stored.length, stored.seconds) == (len(frames), 1.5)
        np.testing.assert_array_equal(list(stored.read(range(0, len(frames), 2))), frames[::2])


def test_damaged_frames_are_noticed(tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (1, 32, 32), np.uint8)
    with h5py.File(tmp_path / "frames.h5", "w") as file:
        write_frames(file, frames, 1)
        file["data"][500] ^= 1
        with pytest.raises(PosvcError, match=r"frames\.h5 is damaged"):
            list(StoredFrames(file).read([0]))


@given(clips=st.lists(st.text(min_size=1), min_size=1, max_size=4, unique=True))
@example(clips=["a", "a/b", "/a", "a%2Fb", ".", "..", "%2E", "a\0b", "-x y", "é", "A"])
def test_any_text_is_a_clip_id(tmp_path_factory, clips):
    features = FeatureSet(feature_set(tmp_path_factory.mktemp("set"), clips))
    assert features.clips == tuple(sorted(clips))
    for n, clip in enumerate(clips):
        np.testing.assert_array_equal(features.sequence(clip), np.full((n + 1, 3), n))
        np.testing.assert_array_equal(features.map(clip), np.full((5, 2, 2), -n))


def test_a_feature_file_explains_itself_to_plain_h5py(tmp_path):
    request = FrameRequest("rgb", 64, count=2)
    feature_set(tmp_path, ["video1", "-x_1"], recipe=request, producer={"precision": "float32"})
    with h5py.File(tmp_path / "sequences.h5") as file:
        assert {key: (value.shape, value.dtype) for key, value in file.items()} == {
            "video1": ((1, 3), np.float32),
            "-x_1": ((2, 3), np.float32),
        }
        assert (file.attrs["format"], file.attrs["version"]) == ("posvc-sequences", 2)
        assert json.loads(file.attrs["settings"])["count"] == 2
        assert json.loads(file.attrs["producer"]) == {"precision": "float32"}


def test_a_feature_set_can_be_moved_and_sent_to_a_worker(tmp_path):
    feature_set(tmp_path / "old", ["a", "b"])
    (tmp_path / "old").rename(tmp_path / "new")
    features = FeatureSet(tmp_path / "new/index.json")
    features.sequence("a")
    copy = pickle.loads(pickle.dumps(features))
    assert copy.sequence("b").shape == (2, copy.sequence_width) == (2, 3)
    assert (copy.map_width, copy.sequence_bytes, copy.map_bytes) == (5, 36, 160)
    assert "a" in copy and "c" not in copy


def test_shards_made_in_two_ways_are_refused(tmp_path):
    folders = [tmp_path / "float16", tmp_path / "float32"]
    for folder in folders:
        feature_set(folder, [folder.name], producer={"precision": folder.name})
    sequences, maps = ([f / name for f in folders] for name in ("sequences.h5", "maps.h5"))
    with pytest.raises(PosvcError, match="different ways"):
        write_index(tmp_path / "index.json", None, sequences, maps)


def test_foreign_newer_and_cut_files_are_refused(tmp_path):
    feature_set(tmp_path, ["a"])
    path = tmp_path / "maps.h5"
    with h5py.File(path, "r+") as file:
        with pytest.raises(PosvcError, match="not a posvc flow file"):
            hdf5.read_header(file, "flow")
        file.attrs["version"] = 3
        with pytest.raises(PosvcError, match="Upgrade posvc"):
            hdf5.read_header(file, "maps")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(PosvcError, match=r"Cannot read the HDF5 file .*maps\.h5"):
        FeatureSet(tmp_path / "index.json").map("a")


def test_light_jobs_stay_light():
    check = (
        "import sys, posvc.extraction.disk;"
        "assert not {'av', 'h5py', 'torch', 'cv2', 'numba'} & set(sys.modules);"
        "import posvc.store.features, posvc.extraction.index;"
        "assert not {'av', 'pydantic'} & set(sys.modules);"
        "import posvc.extraction.frames;"
        "assert 'posvc.flow' not in sys.modules;"
        "import posvc.extraction.flow;"
        "assert 'torch' not in sys.modules"
    )
    job = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True)
    assert job.returncode == 0, job.stderr
