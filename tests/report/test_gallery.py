import base64
import io

import numpy as np
import pytest
from PIL import Image

from posvc.datasets.clips import Clip, Segment, Video
from posvc.errors import PosvcError
from posvc.report.gallery import make_gallery, read_strips
from posvc.report.inputs import gallery_clips
from posvc.report.page import write_explanation
from posvc.settings.video import FlowSettings
from tests.report.pages import ASGN_TRACE, GFN_TRACE, Page
from tests.report.results import AWKWARD


def pixels(address):
    return np.array(Image.open(io.BytesIO(base64.b64decode(address.split(",")[1]))), int)


def place_of_square(address):
    picture = pixels(address)
    return np.nonzero(picture[..., 0] - picture[..., 2] > 100)[1].mean()


def test_each_segment_gets_its_own_frames_and_flow(tmp_path, moving_square):
    video = Video("v", moving_square, (Segment("early", 0, 1), Segment("late", 1, 2)))
    make_gallery([video], FlowSettings("cpu", False, 8, 48), tmp_path / "gallery.json")
    strips = read_strips(tmp_path / "gallery.json")
    places = [place_of_square(frame) for clip in ("early", "late") for frame in strips[clip].frames]
    assert len(places) == 8
    assert np.all(np.diff(places) > 1)
    assert len(strips["late"].flow) == 4
    assert all(np.ptp(pixels(field), axis=-1).max() > 100 for field in strips["late"].flow)


def test_a_clip_with_no_usable_video_says_why(tmp_path):
    (tmp_path / "empty.mp4").touch()
    videos = [
        Video("a", None, (Segment("a"),)),
        Video("b", tmp_path / "empty.mp4", (Segment("b"),)),
    ]
    make_gallery(videos, None, tmp_path / "gallery.json")
    strips = read_strips(tmp_path / "gallery.json")
    assert strips["a"].frames == strips["b"].frames == []
    assert "no video" in strips["a"].problem
    assert "empty" in strips["b"].problem


def test_the_sample_ignores_order_and_survives_a_new_clip():
    clips = [Clip(f"clip{number}", "v", "test", ()) for number in range(100)]
    chosen = gallery_clips(clips, 8)
    assert chosen == gallery_clips(clips[::-1], 8) != clips[:8]
    assert len(set(chosen) & set(gallery_clips(clips[:-1], 8))) >= 7


def test_an_explanation_shows_each_caption_under_its_video(tmp_path, moving_square):
    captions = [(moving_square, GFN_TRACE), (moving_square, ASGN_TRACE)]
    write_explanation(captions, None, tmp_path / "out.html")
    page = Page((tmp_path / "out.html").read_text(encoding="utf-8"))
    assert page.text.count(moving_square.name) == 1
    assert f"{AWKWARD[0]} ART {AWKWARD[1]} NOUN · VERB" in page.text
    assert page.shades[-6:-4] == ASGN_TRACE["sentinel_gate"]
    assert "NOUN noun VERB verb ART article DET determiner" in page.text
    assert "script" not in {tag for tag, _ in page.elements}
    assert [source[:23] for source in page.values("src")] == ["data:image/jpeg;base64,"] * 4


def test_an_explanation_that_cannot_be_written_says_so(tmp_path, moving_square):
    with pytest.raises(PosvcError, match="Name another file"):
        write_explanation([(moving_square, GFN_TRACE)], None, tmp_path)
