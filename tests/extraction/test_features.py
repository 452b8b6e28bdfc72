import json
from dataclasses import replace

import numpy as np
import pytest

from posvc.datasets.clips import Segment, Video
from posvc.errors import PosvcError, Unreadable
from posvc.extraction import flow
from posvc.extraction.index import index_features
from posvc.extraction.single import Extractor
from posvc.extraction.tracks import DecodedTrack
from posvc.settings.backbones import BackboneSettings
from posvc.settings.video import FrameRequest
from posvc.store.features import FeatureSet
from posvc.store.flow_codec import decode_flow
from tests.extraction.stages import make_features, make_shard, recipe_for
from tests.video.films import STEP, cards, encode, sliding, whole

KEEP = ["all", "flow", "features"]
SEGMENTS = (Segment("a/b", 0, 0.8), Segment(".", 0.4, 1.2), Segment("late", 1.6, 2.01))


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    return [
        Video("cut/up", encode(folder / "cards.mp4", cards()), SEGMENTS),
        whole(encode(folder / "sliding.mp4", sliding(20, step=4))),
        whole(encode(folder / "lone.mp4", cards(1))),
        whole(encode(folder / "tiny.mkv", cards(3, 2, 2), "ffv1")),
    ]


def assert_one_path(folder, videos, recipe, tolerance=0):
    stored, *others = (make_features(folder / keep, videos, recipe, keep) for keep in KEEP)
    extractor = Extractor(recipe, stored.producer)
    for video in videos:
        for segment in video.segments:
            expected = stored.sequence(segment.clip), stored.map(segment.clip)
            results = [(other.sequence(segment.clip), other.map(segment.clip)) for other in others]
            for result in [*results, extractor.features(video.path, segment.start, segment.end)]:
                for ours, reference in zip(result, expected, strict=True):
                    assert np.isfinite(ours).all() and ours.shape == reference.shape
                    np.testing.assert_allclose(ours, reference, rtol=0, atol=tolerance)
    assert all(other.producer == stored.producer for other in others)


@pytest.mark.parametrize("inputs", ["stills", "video", "flow"])
def test_stored_streamed_and_single_agree(tmp_path, videos, inputs):
    assert_one_path(tmp_path, videos, recipe_for(inputs))


@pytest.mark.slow
def test_real_backbones_agree_on_a_real_clip(tmp_path, data):
    videos = [whole(data / "msvd/videos/j2Dhf-xFUxU_13_20.avi")]
    resnet = replace(
        recipe_for("stills"),
        backbone=BackboneSettings("timm", model="resnet18", weights="random"),
        frames=FrameRequest("rgb", 256, count=4),
    )
    histograms = replace(recipe_for("flow"), backbone=BackboneSettings("flow_histograms"))
    assert_one_path(tmp_path / "resnet", videos, resnet)
    assert_one_path(tmp_path / "histograms", videos, histograms)


@pytest.mark.parametrize("keep", ["all", "features"])
@pytest.mark.parametrize("inputs", ["stills", "video"])
def test_segments_see_their_own_frames(tmp_path, videos, inputs, keep):
    features = make_features(tmp_path, videos[:1], recipe_for(inputs), keep)
    seen = {c: np.round(features.sequence(c)[:, 3] / STEP - 1).tolist() for c in features.clips}
    assert seen == {"a/b": [1, 3, 5, 7], ".": [5, 7, 9, 11], "late": [16, 17, 18, 19]}


def test_flow_points_the_right_way_and_a_lone_frame_stands_still(tmp_path, videos):
    features = make_features(tmp_path, videos[1:3], recipe_for("flow"))
    # Four pixels a frame to the right, at half the size.
    moved = decode_flow(features.sequence("sliding")).reshape(4, 2, 4).mean(2)
    np.testing.assert_allclose(moved, [[2, 0]] * 4, atol=0.25)
    np.testing.assert_array_equal(decode_flow(features.sequence("lone")), np.zeros((1, 8)))
    assert features.producer["flow_backend"] in ("cpu", "triton", "opencv-cuda")


@pytest.mark.parametrize(("keep", "expected"), [("all", 19), ("features", 11)])
def test_overlapping_segments_share_their_flow(tmp_path, videos, monkeypatch, keep, expected):
    pairs, tvl1 = [], flow.tvl1
    monkeypatch.setattr(flow, "tvl1", lambda f, **rest: pairs.append(len(f) - 1) or tvl1(f, **rest))
    make_shard(tmp_path, [replace(videos[0], segments=SEGMENTS[:2])], recipe_for("flow", 30), keep)
    assert sum(pairs) == expected


def test_discarded_frames_and_flow_leave_nothing_behind(tmp_path, videos):
    make_shard(tmp_path, videos, recipe_for("flow"), keep="features")
    assert {path.name for path in tmp_path.rglob("*") if path.suffix not in (".lock", ".json")} == {
        "sequences.h5",
        "maps.h5",
    }


@pytest.mark.parametrize("keep", KEEP)
def test_bad_videos_of_all_shards_are_in_one_list_or_are_skipped(tmp_path, videos, keep):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "cut.mp4").write_bytes(videos[1].path.read_bytes()[:999])
    shards = [
        [whole(tmp_path / "empty.mp4"), videos[2], Video("gone", None, (Segment("gone"),))],
        [],
        [whole(tmp_path / "cut.mp4"), replace(videos[0], segments=(*SEGMENTS, Segment("past", 9)))],
    ]
    recipe, index = recipe_for("flow"), tmp_path / "index.json"
    outputs = [make_shard(tmp_path / str(n), shard, recipe, keep) for n, shard in enumerate(shards)]
    sequences, maps = zip(*outputs, strict=True)
    with pytest.raises(PosvcError, match="4 of 8 clips") as raised:
        index_features(recipe, sequences, maps, index, skip_bad=False)
    for text in ("empty.mp4 is empty", "cut.mp4 is truncated", "gone is missing", "ends at 2.00"):
        assert text in str(raised.value)
    assert not index.exists()

    index_features(recipe, sequences, maps, index, skip_bad=True)
    assert FeatureSet(index).clips == (".", "a/b", "late", "lone")
    assert set(FeatureSet(index).failures) == {"empty", "cut", "gone", "past"}


def test_skipping_cannot_leave_nothing(tmp_path):
    (tmp_path / "a.mp4").touch()
    with pytest.raises(PosvcError, match=r"a\.mp4 is empty"):
        make_features(tmp_path, [whole(tmp_path / "a.mp4")], recipe_for("video"), skip_bad=True)


def test_a_video_that_vanishes_in_mid_job_fails_the_job(tmp_path, monkeypatch):
    path, read = encode(tmp_path / "a.mp4", cards(2)), DecodedTrack.read
    monkeypatch.setattr(DecodedTrack, "read", lambda *given: path.unlink() or read(*given))
    with pytest.raises(Unreadable, match=r"a\.mp4 cannot be read"):
        make_features(tmp_path, [whole(path)], recipe_for("video"), "features", skip_bad=True)


def test_later_jobs_obey_the_first_choice_of_backend(tmp_path, videos):
    first = {"format": "posvc-choice", "version": 1, "choice": "opencv"}
    (tmp_path / "backend.json").write_text(json.dumps(first))
    features = make_features(tmp_path, videos[2:], recipe_for("flow"))
    assert features.producer["flow_backend"] == "opencv"


def test_a_choice_that_this_machine_cannot_follow_is_an_error(tmp_path, videos, monkeypatch):
    make_shard(tmp_path, videos[2:3], recipe_for("flow"))
    monkeypatch.setattr(flow, "backend_problem", lambda *_: "No GPU is here.")
    with pytest.raises(PosvcError, match=r"An earlier job chose the flow backend.*No GPU is here"):
        make_shard(tmp_path, videos[2:3], recipe_for("flow"))


def test_single_falls_back_in_hardware_but_not_in_weights(tmp_path, videos):
    recipe = recipe_for("flow")
    features = make_features(tmp_path, videos[1:2], recipe)
    extractor = Extractor(
        recipe, {**features.producer, "flow_backend": "opencv-cuda", "precision": "float16"}
    )
    sequence, _ = extractor.features(videos[1].path)
    np.testing.assert_allclose(sequence, features.sequence("sliding"), atol=0.5)
    with pytest.raises(Unreadable, match=r"gone\.mp4 cannot be read"):
        extractor.features(tmp_path / "gone.mp4")
    with pytest.raises(PosvcError, match="came from the weights theirs"):
        Extractor(recipe, {**features.producer, "weights": "theirs"})
