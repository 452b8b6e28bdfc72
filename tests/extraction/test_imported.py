import h5py
import numpy as np
import pytest

from posvc.datasets.clips import Segment, Video
from posvc.errors import PosvcError
from posvc.extraction.single import Extractor
from posvc.settings.backbones import BackboneSettings
from posvc.settings.video import FeatureRecipe
from tests.extraction.stages import make_features

VALUES = np.random.default_rng(0).normal(size=(12, 5, 4, 4))


def recipe(path):
    return FeatureRecipe("saved", BackboneSettings("features", path=path), 4, 2, "auto", None, None)


def imported(folder, path, clips, skip_bad=False):
    videos = [Video(clip, None, (Segment(clip),)) for clip in clips]
    return make_features(folder / "out", videos, recipe(path), "features", skip_bad)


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
        "batched": np.ones((1, 2, 5)),
    }
    features = imported(tmp_path, save(tmp_path, form, arrays), [*arrays, "absent"], skip_bad=True)
    assert features.clips == ("good",)
    reasons = {"nan": "NaN", "hollow": "(0, 5)", "batched": "(1, 2, 5)", "absent": "there is no"}
    assert all(reason in features.failures[clip] for clip, reason in reasons.items())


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
