import numpy as np
import pytest

from posvc.errors import PosvcError
from posvc.settings.video import FrameRequest
from posvc.video.decode import VideoReader
from posvc.video.footage import Footage
from posvc.video.shots import cut_into_spans, find_cuts
from tests.video.films import cards, encode, numbers, shots, sliding, with_sound


@pytest.mark.parametrize("fps", [5, 25, 60])
def test_cuts_are_found_at_their_frames_and_a_fast_pan_is_none(tmp_path, fps):
    pictures = [*shots([2, 1.4], fps), *sliding(2 * fps, step=2)]
    path = encode(tmp_path / "film.mp4", pictures, fps=fps, codec_options={"preset": "ultrafast"})
    for footage in Footage(path), Footage(np.stack(pictures), fps):
        assert find_cuts(footage, (0, footage.seconds)) == pytest.approx([2, 3.4], abs=0.011)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_screen_recording_has_a_frame_only_at_each_cut(tmp_path, suffix):
    slides = shots([1] * 5, 1)
    times = [0, 3000, 4500, 9000, 10500, 12000]
    path = encode(
        tmp_path / f"a.{suffix}",
        [*slides, slides[-1]],
        milliseconds=times,
        codec_options={"bf": "0"},
    )
    assert find_cuts(Footage(path), (0, 12)) == pytest.approx([3, 4.5, 9, 10.5], abs=0.011)


def test_motion_at_one_frame_a_second_is_no_cut():
    assert find_cuts(Footage(np.stack(sliding(8, step=20)), 1), (0, 8)) == []


@pytest.mark.parametrize(("suffix", "sound"), [("mkv", "aac"), ("mp4", "aac"), ("ts", "mp2")])
@pytest.mark.parametrize(("picture", "delay"), [((2, 3), 2), ((0, 1), 0)])
def test_a_players_clock_starts_with_the_sound(tmp_path, suffix, sound, picture, delay):
    footage = Footage(with_sound(tmp_path / f"a.{suffix}", "libx264", sound, picture, (0, 3)))
    assert (footage.delay, footage.seconds) == pytest.approx((delay, 1), abs=0.025)


def test_no_shot_is_shorter_than_a_second():
    footage = Footage(np.stack(shots([0.5, 2, 0.1, 2, 0.5], 10)), 10)
    assert find_cuts(footage, (0, footage.seconds)) in ([2.5], [2.6])  # either end of the flash


def test_long_shots_are_split_evenly_within_the_span_asked_for():
    footage = Footage(np.stack(shots([3, 7, 2], 10)), 10)
    spans = cut_into_spans(footage, (1, 11.5), longest=3.5)
    assert spans == [(1, 3), (3, 6.5), (6.5, 10), (10, 11.5)]


def test_a_file_is_decoded_again_only_to_go_back(tmp_path, monkeypatch):
    passes, decode = [], VideoReader.at
    monkeypatch.setattr(VideoReader, "at", lambda *given: passes.append(1) or decode(*given))
    reader = Footage(encode(tmp_path / "film.mp4", cards())).reader(FrameRequest("rgb", 64, 10))
    read = [numbers(reader.at(times)) for times in ([0.1, 0.5], [0.5, 0.6], [1.5])]
    assert (read, len(passes)) == ([[1, 5], [5, 6], [15]], 1)
    assert (numbers(reader.at([0.2])), len(passes)) == ([2], 2)


@pytest.mark.parametrize(
    "frames",
    [
        np.zeros((2, 8, 8, 3)),
        *(np.zeros(s, np.uint8) for s in [(8, 8, 3), (0, 8, 8, 3), (2, 3, 8, 8)]),
    ],
)
def test_an_array_of_another_kind_is_refused(frames):
    with pytest.raises(PosvcError, match="RGB frames as one uint8 array"):
        Footage(frames)
