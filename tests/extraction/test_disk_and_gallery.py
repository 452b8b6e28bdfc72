import numpy as np
import pytest

from posvc.datasets.clips import Segment, Video
from posvc.errors import PosvcError
from posvc.extraction import disk
from posvc.extraction.flow import flow_shard
from posvc.extraction.frames import decode_shard
from posvc.extraction.gallery import clip_pictures
from posvc.settings.video import FlowSettings, FrameRequest
from tests.extraction.stages import FLOW, recipe_for
from tests.video.films import cards, encode, numbers, sliding, whole


def test_estimates_scale_from_a_sample_to_the_dataset(tmp_path):
    path = encode(tmp_path / "a.mp4", cards())
    videos = [Video(str(n), path, (Segment(f"{n}a"), Segment(f"{n}b"))) for n in range(100)]
    footage = disk.measure_videos(videos, limit=5)
    assert 0 < len(footage.sizes) <= 5
    stills = FrameRequest("rgb", 256, count=8)
    assert footage.bytes_of(stills) == round(200 * 8 * 96 * 64 * 3 * disk.FRAME_RATIO)
    assert footage.bytes_of(FLOW) == round(100 * 20 * 48 * 32 * 2 * disk.FLOW_RATIO)
    assert footage.bytes_of(recipe_for("stills")) == 200 * (4 + 4) * 2048 * 4


def test_estimates_survive_bad_videos(tmp_path):
    footage = disk.measure_videos([whole(tmp_path / "gone.mp4"), Video("x", None, ())])
    assert footage.bytes_of(FLOW) == 0


@pytest.mark.slow
def test_estimates_are_near_the_real_sizes(tmp_path, data):
    videos = [whole(path) for path in sorted((data / "msvd/videos").iterdir())[::30]]
    footage, settings = disk.measure_videos(videos), FlowSettings("cpu", False, 5, 96)
    request, frames, flow = FrameRequest("rgb", 256, count=8), tmp_path / "a.h5", tmp_path / "b.h5"
    decode_shard(videos, request, frames, "key", 1)
    flow_shard(videos, settings, None, flow, tmp_path / "choice.json", "key", 1)
    assert 0.5 < footage.bytes_of(request) / frames.stat().st_size < 2
    assert 0.5 < footage.bytes_of(settings) / flow.stat().st_size < 2


def test_gallery_shows_the_clip(tmp_path):
    path = encode(tmp_path / "a.mp4", cards())
    pictures = clip_pictures(path, 1.0, 1.8, short_side=32)
    assert (numbers(pictures.frames), pictures.flow) == ([11, 13, 15, 17], [])
    with pytest.raises(PosvcError, match="ends before the clip"):
        clip_pictures(path, 5, 6)


@pytest.mark.parametrize(
    ("step", "count", "colour"), [(4, 3, (255, 0, 0)), (-4, 3, (0, 255, 255)), (0, 1, (255,) * 3)]
)
def test_flow_pictures_show_direction_as_hue(tmp_path, step, count, colour):
    path = encode(tmp_path / "a.mp4", sliding(count, step=step))
    pictures = clip_pictures(path, None, None, flow=FLOW)
    assert [picture.shape for picture in pictures.flow] == [(64, 96, 3)] * 4
    np.testing.assert_allclose(np.median(pictures.flow, axis=(0, 1, 2)), colour, atol=50)
