import errno
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import Mock

import h5py
import numpy as np
import pytest

from posvc.datasets.clips import Segment, Video
from posvc.errors import PosvcError, Unreadable
from posvc.extraction.imported import import_clips, imported_problem
from posvc.extraction.single import Extractor
from posvc.settings.backbones import BackboneSettings
from posvc.settings.video import FeatureRecipe
from posvc.store.features import write_feature_set
from tests.extraction.stages import make_features

VALUES = np.random.default_rng(0).normal(size=(12, 5, 4, 4))


def recipe(path, **keys):
    backbone = BackboneSettings("features", path=path, **keys)
    return FeatureRecipe("saved", backbone, 4, 2, "auto", None, None)


def imported(folder, path, clips, skip_bad=False, **keys):
    videos = [Video(clip, None, (Segment(clip),)) for clip in clips]
    return make_features(folder / "out", videos, recipe(path, **keys), "features", skip_bad)


def save(folder, form, arrays):
    if form == "hdf5":
        with h5py.File(folder / "mine.h5", "w") as file:
            file.update(arrays)
        return folder / "mine.h5"
    for clip, array in arrays.items():
        (folder / "mine" / clip).parent.mkdir(parents=True, exist_ok=True)
        np.save(folder / "mine" / f"{clip}.npy", array)
    return folder / "mine"


@pytest.mark.parametrize("form", ["hdf5", "npy"])
def test_every_shape_becomes_a_sequence_and_a_map(tmp_path, form):
    arrays = {
        "vector": VALUES[0, :, 0, 0],
        "short.1": VALUES[:3, :, 0, 0].astype(np.float16),
        "sub/long": VALUES[:, :, 0, 0].astype(">f4"),
        "50%": VALUES[0],
        "maps": VALUES,
    }
    features = imported(tmp_path, save(tmp_path, form, arrays), arrays)
    chosen = VALUES[[1, 4, 7, 10]]
    expected = {
        "vector": VALUES[:1, :, 0, 0],
        "short.1": arrays["short.1"],
        "sub/long": chosen[:, :, 0, 0],
        "50%": VALUES[:1].mean((2, 3)),
        "maps": chosen.mean((2, 3)),
    }
    assert (features.sequence_width, features.map_width) == (5, 5)
    for clip, sequence in expected.items():
        np.testing.assert_allclose(features.sequence(clip), sequence, atol=1e-6)
    pooled = chosen.mean(0).reshape(5, 2, 2, 2, 2).mean((2, 4))
    np.testing.assert_allclose(features.map("maps"), pooled, atol=1e-6)
    np.testing.assert_allclose(features.map("vector")[:, 1, 1], arrays["vector"], atol=1e-6)


@pytest.mark.parametrize("form", ["hdf5", "npy"])
def test_unusable_clips_are_named(tmp_path, form):
    arrays = {
        "good": np.ones((2, 5)),
        "nan": np.full((2, 5), np.nan),
        "hollow": np.ones((0, 5)),
        "batched": np.ones((1, 64, 5, 4, 4)),
    }
    features = imported(tmp_path, save(tmp_path, form, arrays), [*arrays, "absent"], skip_bad=True)
    assert features.clips == ("good",)
    reasons = {
        "nan": "NaN",
        "hollow": "(0, 5)",
        "batched": "(1, 64, 5, 4, 4)",
        "absent": "there is no",
    }
    assert all(reason in features.failures[clip] for clip, reason in reasons.items())


def assert_same(features, clip, other):
    np.testing.assert_array_equal(features.sequence(clip), features.sequence(other))
    np.testing.assert_array_equal(features.map(clip), features.map(other))


@pytest.mark.parametrize("form", ["hdf5", "npy"])
def test_channels_last_and_batches_of_one(tmp_path, form):
    rows, first, last = VALUES[:, :, 0, 0], VALUES[:5], np.moveaxis(VALUES[:5], 1, -1)
    arrays = {
        "maps": first,
        "maps.last": last,
        "maps.batch": first[None],
        "maps.both": last[None],
    }
    arrays |= {"rows": rows, "rows.batch": rows[None], "rows.batches": rows[:, None]}
    features = imported(tmp_path, save(tmp_path, form, arrays), arrays)
    for clip in arrays:
        assert_same(features, clip, clip[:4])


@pytest.mark.parametrize("shape", [(3, 4, 4, 4), (3, 3, 4, 9), (4, 4, 9)])
def test_a_key_settles_what_the_shape_does_not(tmp_path, shape):
    maps = np.random.default_rng(0).normal(size=shape)
    path = save(tmp_path, "npy", {"a": maps})
    with pytest.raises(PosvcError, match=r"clip a: its shape .* channels: last"):
        imported(tmp_path, path, ["a"], skip_bad=True)
    for channels, space in ("first", (-2, -1)), ("last", (-3, -2)):
        (found,) = import_clips(path, ["a"], recipe(path, channels=channels))
        np.testing.assert_allclose(found.sequence, np.atleast_2d(maps.mean(space)), atol=1e-6)


def test_a_group_for_each_clip(tmp_path):
    rows = VALUES[:3, :, 0, 0].astype(np.float32)
    path = save(tmp_path, "hdf5", {"a/c3d": rows, "b/c3d": 2 * rows, "b/times": np.arange(3)})
    np.testing.assert_array_equal(imported(tmp_path, path, ["a"]).sequence("a"), rows)
    with pytest.raises(PosvcError, match=r"holds c3d, times for b.* array: c3d"):
        list(import_clips(path, ["b"], recipe(path)))
    (found,) = import_clips(path, ["b"], recipe(path, array="c3d"))
    np.testing.assert_array_equal(found.sequence, 2 * rows)


@pytest.mark.parametrize("name", ["", "index.json"])
def test_our_own_features_keep_their_sequences_and_maps(tmp_path, name):
    sequence, grid = (
        VALUES[:3, :, 0, 0].astype(np.float32),
        VALUES[:7, 0, :2, :2].astype(np.float32),
    )
    write_feature_set(tmp_path / "own/older", {"a/b": 0 * sequence}, {"a/b": 0 * grid})
    write_feature_set(tmp_path / "own", {"a/b": sequence}, {"a/b": grid})
    features = imported(tmp_path, tmp_path / "own" / name, ["a/b", "c"], skip_bad=True)
    np.testing.assert_array_equal(features.sequence("a/b"), sequence)
    np.testing.assert_array_equal(features.map("a/b"), grid)
    assert "Names there look like 'a/b'" in features.failures["c"]


@pytest.mark.parametrize(
    ("clips", "skip_bad", "problem"),
    [
        (["good"], False, ""),
        (["good", "absent"], True, ""),
        (["good", "absent"], False, "1 of 2 clips fail"),
        (["hollow"], True, "(0, 5)"),
        (["good", "wide"], True, "5 and 7 channels"),
    ],
)
def test_the_check_says_whether_a_run_would_fail(tmp_path, clips, skip_bad, problem):
    arrays = {"good": np.ones((2, 5)), "hollow": np.ones((0, 5)), "wide": np.ones((2, 7))}
    path = save(tmp_path, "npy", arrays)
    found = imported_problem(recipe(path), clips, skip_bad)
    assert problem in found if problem else found is None
    with pytest.raises(PosvcError) if problem else nullcontext():
        imported(tmp_path, path, clips, skip_bad)


@pytest.mark.parametrize("error", [OSError(errno.EIO, "Input/output error"), MemoryError()])
@pytest.mark.parametrize(
    ("form", "read"), [("npy", (Path, "read_bytes")), ("hdf5", (h5py.Dataset, "__getitem__"))]
)
def test_an_error_of_the_machine_marks_no_clip_bad(tmp_path, monkeypatch, form, read, error):
    path = save(tmp_path, form, {"a": VALUES})
    monkeypatch.setattr(*read, Mock(side_effect=error))
    with pytest.raises(Unreadable, match=r"mine.* cannot be read"):
        list(import_clips(path, ["a"], recipe(path)))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_pickle_is_not_run(tmp_path):
    path = save(tmp_path, "npy", {"trap": np.array([Trap(tmp_path / "ran")])})
    with pytest.raises(PosvcError, match="not a whole array of numbers"):
        imported(tmp_path, path, ["trap"])
    assert not (tmp_path / "ran").exists()


def test_mixed_widths_are_refused(tmp_path):
    arrays = {"a": np.ones((2, 5)), "b": np.ones((3, 5)), "odd": np.ones((2, 7))}
    with pytest.raises(PosvcError, match=r"(?s)have 5 channels.*odd: 7"):
        imported(tmp_path, save(tmp_path, "hdf5", arrays), arrays)


def test_a_wrong_path_is_an_error_even_when_skipping(tmp_path):
    with pytest.raises(PosvcError, match=r"nowhere\.h5 are missing"):
        imported(tmp_path, tmp_path / "nowhere.h5", ["a"], skip_bad=True)


def test_imported_features_cannot_be_made_from_a_video(tmp_path):
    with pytest.raises(PosvcError, match="imported features"):
        Extractor(recipe(tmp_path), {})
