"""Lists, arrays, spans and timed captions, from Python and from the command."""

import json
from dataclasses import replace

import av
import numpy as np
import pytest
import typer

from posvc import Captioner, PosvcError
from posvc.cli.caption import caption
from posvc.extraction.single import Extractor
from posvc.inference.writer import Sentence
from tests.inference.folders import make_folder, stream
from tests.training.toy import GFN
from tests.video.films import cards, encode, shots, with_sound

LOSSLESS = {"codec": "ffv1", "pixels": "bgr0"}
FILM = np.stack(shots([2, 3, 1.5], 10))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    settings = replace(GFN, guidance="control")
    return make_folder(tmp_path_factory.mktemp("asked") / "model", settings, (stream(), stream()))


@pytest.fixture(scope="module")
def captioner(folder):
    return Captioner.load(folder)


@pytest.fixture(scope="module")
def film(folder):
    return encode(folder.with_name("film.mkv"), FILM, **LOSSLESS)


@pytest.fixture
def extractions(monkeypatch):
    calls, extract = [], Extractor.of_spans
    monkeypatch.setattr(Extractor, "of_spans", lambda *given: calls.append(1) or extract(*given))
    return calls


@pytest.fixture
def command(folder, capsys):
    def run(*arguments, status=0):
        app = typer.Typer()
        app.command()(caption)
        assert app([*map(str, arguments), "--model", str(folder)], standalone_mode=False) == status
        return capsys.readouterr().out

    return run


def same_features(first, second):
    return np.allclose(first.arrays, second.arrays, atol=1e-5)


def test_an_array_and_a_span_have_the_features_of_a_file_with_those_frames(captioner, film):
    whole, span = captioner.features(film), captioner.features(film, start=2, end=5)
    assert same_features(captioner.features(FILM, fps=10), whole)
    assert same_features(captioner.features(FILM[20:50]), span)
    assert not same_features(whole, span)


def test_a_list_gives_each_video_its_own_captions(captioner, film):
    videos = [film, np.stack(cards(3)), FILM[:5]]
    together = captioner.captions(videos, n_best=2, beam=40)  # two videos to a batch
    alone = [captioner.captions(video, n_best=2, beam=40) for video in videos]
    assert together == alone
    scores = [[each.score for found in results for each in found] for results in (together, alone)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-5)
    assert len(set(scores[0])) == 6
    assert captioner.caption(videos) == [captioner.caption(video) for video in videos]


def test_features_are_made_once_until_the_file_changes(captioner, tmp_path, extractions):
    path = encode(tmp_path / "clip.mp4", cards(4))
    features = captioner.features(FILM)
    for video in path, features:
        captioner.caption(video)
        assert "dog" in captioner.caption(video, "ART ...", include="Dog").caption.split()
    assert len(extractions) == 4  # two videos, two streams
    before = captioner.features(path)
    encode(path, FILM[:4])
    assert not same_features(before, captioner.features(path))


def test_features_serve_only_a_model_that_reads_them(captioner, tmp_path):
    with pytest.raises(PosvcError, match="not those that"):
        Captioner.load(make_folder(tmp_path / "other")).caption(captioner.features(FILM))
    with pytest.raises(PosvcError, match="cannot be cut"):
        captioner.caption(captioner.features(FILM), start=1)


def test_each_shot_is_captioned_from_its_own_frames_and_equal_parts_are_joined(
    captioner, film, monkeypatch
):
    colours = {"cat": FILM[:1], "dog": FILM[20:21], "small": FILM[-1:]}
    known = {word: captioner.features(frames).arrays[0][0] for word, frames in colours.items()}

    def name_the_colour(models, vocabulary, videos, *asked):
        seen = videos.streams[0].cpu().numpy()
        words = [
            [w for w, vector in known.items() if np.allclose(x, vector, atol=1e-4)] for x in seen
        ]
        return [[Sentence(tuple(each), (), False, -1.0)] for each in words]

    monkeypatch.setattr("posvc.inference.captioner.caption_videos", name_the_colour)
    found = [(each.start, each.end, each.caption) for each in captioner.timed(film, longest=0.25)]
    assert found == [(0, 2, "cat"), (2, 5, "dog"), (5, 6.5, "small")]


@pytest.mark.parametrize("suffix", ["srt", "vtt"])
def test_subtitles_hold_the_timed_captions(command, film, tmp_path, suffix):
    lines = [json.loads(line) for line in command(film, "--timed", "--start", 1).splitlines()]
    assert (lines[0]["start"], lines[-1]["end"]) == (1, 6.5)
    path = tmp_path / f"film.{suffix}"
    path.write_text(command(film, "--format", suffix, "--start", 1))
    with av.open(str(path)) as file:
        cues = [(p.pts / 1000, bytes(p).decode()) for p in file.demux() if p.size]
    assert cues == [(line["start"], line["caption"].capitalize() + ".") for line in lines]


def test_the_columns_and_keys_of_a_line(command, film):
    assert command(film).count("\t") == 2
    lines = [json.loads(line) for line in command(film, "--n-best", 3, "--json").splitlines()]
    assert [list(line) for line in lines] == [["video", "caption", "pos", "score", "rank"]] * 3
    assert [line["rank"] for line in sorted(lines, key=lambda line: -line["score"])] == [1, 2, 3]
    assert command(film, "--start", 2, "--end", 99).endswith("\t2.0\t6.5\n")


def test_a_files_name_cannot_break_the_columns(command, film, tmp_path):
    (path := tmp_path / "a\tb\nc\x1b[2J.mkv").symlink_to(film)
    (line,) = command(path).splitlines()
    assert line.split("\t")[0] == rf"{tmp_path}/a\tb\nc\x1b[2J.mkv"
    assert json.loads(command(path, "--json"))["video"] == str(path)


def test_timed_captions_are_on_the_players_clock(captioner, tmp_path):
    path = with_sound(tmp_path / "late.mkv", "libx264", "pcm_s16le", (2, 3), (0, 3))
    assert [(each.start, each.end) for each in captioner.timed(path)] == [pytest.approx((2, 3))]


def test_a_video_that_is_too_short_for_the_span_does_not_stop_the_others(command, film, tmp_path):
    short = encode(tmp_path / "short.mp4", cards(4))
    for more in ["--json"], ["--timed"]:
        assert json.loads(command(short, film, "--start", 6, *more, status=1))["video"] == str(film)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--start -1", "cannot start at -1"),
        ("--start nan", "cannot start at nan"),
        ("--start 3 --end 3", "Give a later end"),
        ("--beam 0", "beam of 1 to 1,000"),
        ("--n-best 101", "1 to 100 best"),
        ("--include ...", "no word to include"),
        ("--include dog --diverse 2", "chosen by their syntax"),
        ("--timed --n-best 2", "one timed caption"),
        ("--timed --longest 0", "0.1 s or more"),
        ("--longest 5", "Add --timed"),
        ("--json --format srt", "Keep one"),
        ("--format vtt {film}", "for one video"),
        ("--end 2 --explain out.html", "whole videos"),
        ("~nosuchuser/clip.mp4", "no such user"),
    ],
)
def test_a_mistake_is_named_before_the_model_loads(command, film, monkeypatch, arguments, message):
    monkeypatch.delattr(Captioner, "load")
    with pytest.raises(PosvcError, match=message):
        command(film, *arguments.format(film=film).split())
