"""The parts of the report that say why: telling clips, their previews, and the baseline."""

import base64
import io
from dataclasses import replace

import av
import numpy as np
import pytest
from pycocoevalcap.cider.cider import Cider

from posvc.datasets.clips import Clip, Segment, Video
from posvc.datasets.corpus import write_corpus
from posvc.extraction import preview
from posvc.report import baseline
from posvc.report.highlights import telling_clips
from posvc.report.inputs import PreviewJob
from posvc.report.previews import copy_name, make_copies, make_previews, read_previews
from posvc.report.stored import read_captions
from tests.report.pages import Page, report_of
from tests.report.results import sentences
from tests.video.films import cards, encode, numbers

TABLE = {"kind": "scores", "metrics": ["CIDEr"], "rows": {"a": {"label": "A"}}}


def per_clip(results, run):
    said = {clip: [caption.text] for clip, caption in read_captions(run).items()}
    truth = {clip: [results.truth[clip]] for clip in said}
    return dict(zip(truth, Cider().compute_score(truth, said)[1], strict=True))


def test_the_extremes_of_the_first_two_by_validation_are_the_telling_clips(results):
    runs = [results.predictions(name, errors=0.45) for name in "cab"]
    validation = [results.predictions(n, None, e, "val") for n, e in {"a": 0.5, "b": 0.1}.items()]
    a, b = per_clip(results, runs[1]), per_clip(results, runs[2])
    orders = [sorted(a, key=key) for key in (a.get, b.get, lambda clip: a[clip] - b[clip])]
    extremes = {clip for order in orders for clip in order[:2] + order[-2:]}
    assert telling_clips([*runs, results.predictions("b", seed=1)], validation, 8) == extremes
    assert telling_clips(runs, validation, 0) == set()


def played(shown):
    content = base64.b64decode(shown.video.removeprefix("data:video/webm;base64,"))
    with av.open(io.BytesIO(content)) as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
        return frames, container.duration / av.time_base


def previews_of(folder, videos, runs=(), gallery=None):
    gallery = gallery or [segment.clip for video in videos for segment in video.segments]
    make_previews(PreviewJob(tuple(runs), (), tuple(gallery)), videos, folder / "previews.json")
    return read_previews(folder / "previews.json")


def test_a_preview_shows_its_segment_and_a_long_one_is_sped_up(tmp_path, monkeypatch):
    monkeypatch.setattr(preview, "LONGEST_SECONDS", 1)
    segments = Segment("part", 1.0, 1.5), Segment("whole"), Segment("past", 5, 6)
    found = previews_of(tmp_path, [Video("v", encode(tmp_path / "a.avi", cards()), segments)])
    frames, seconds = played(found["part"])
    assert (numbers(frames), seconds, found["part"].speed) == ([10, 11, 12, 13, 14], 0.5, 1)
    frames, seconds = played(found["whole"])
    assert (numbers(frames), seconds, found["whole"].speed) == (list(range(1, 20, 2)), 1, 2)
    assert "ends before the clip" in found["past"].problem


def test_a_preview_of_noise_stays_small():
    noise = np.random.default_rng(0).integers(0, 256, (31, 33, 3), np.uint8)
    frames = (np.roll(noise, step, 0).repeat(5, 0).repeat(7, 1) for step in range(20))
    assert len(preview._webm(frames)) < 40_000


def test_only_shown_clips_are_opened_and_a_bad_video_stops_nothing(results):
    run, empty = results.predictions("a", errors=0.45), results.folder / "empty.mp4"
    empty.touch()
    videos = [Video(clip, empty, (Segment(clip),)) for clip in results.truth]
    videos.append(Video("gone", None, (Segment("gone"),)))
    found = previews_of(results.folder, videos, [run], gallery=["clip000"])
    cider = per_clip(results, run)
    opened = {clip for clip, shown in found.items() if "is empty" in shown.problem}
    assert opened == {"clip000", max(cider, key=cider.get), min(cider, key=cider.get)}
    assert found.pop("gone").problem == "This clip has no video file."
    assert {found[clip].source for clip in found.keys() - opened} == {str(empty)}


def test_every_readable_clip_gets_a_copy_whatever_its_id(tmp_path, capsys):
    segments = Segment("../a/part", 1.0, 1.5), Segment("past", 5, 6)
    videos = [Video("v", encode(tmp_path / "a.avi", cards()), segments)]
    make_copies([*videos, Video("gone", None, (Segment("gone"),))], tmp_path / "copies", 2)
    (copy,) = (tmp_path / "copies").iterdir()
    assert copy.name == copy_name("../a/part")
    with av.open(copy) as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    assert numbers(frames) == [10, 11, 12, 13, 14]
    assert capsys.readouterr().out.count("No copy of") == 2


def test_the_constant_sentence_is_the_training_caption_that_scores_best():
    texts = list(sentences(60).values())
    clips = [Clip(f"c{n}", "v", "train", tuple(texts[n::20])) for n in range(20)]
    truth = {clip.id: list(clip.captions) for clip in clips}
    scores = {t: Cider().compute_score(truth, {c: [t] for c in truth})[0] for t in texts}
    assert baseline.constant_sentence(clips) == max(scores, key=scores.get)


def test_held_out_captions_have_no_say_in_the_sentence(results, monkeypatch):
    monkeypatch.setattr(baseline, "score_file", lambda *files: None)
    train = [Clip(clip, clip, "train", (f"A\n{clip}!",)) for clip in ("cat", "cow")]
    held_out = [Clip(f"v{n}", "v", "val", ("a dog runs",)) for n in range(9)]
    write_corpus(results.folder / "train.json", train + held_out)
    run = results.predictions("constant")
    baseline.score_constant_sentence(
        results.folder / "train.json", results.corpus, run.captions, run.scores
    )
    assert {caption.text for caption in read_captions(run).values()} in ({"A cat!"}, {"A cow!"})


def test_a_report_of_predictions_alone_tests_them_against_the_sentence(results):
    run = results.predictions("a")
    floor = results.predictions("constant sentence", dict.fromkeys(results.truth, "<b>man dog"))
    results.table(TABLE, [run])
    page = Page(report_of(results, [run], baseline=floor).read_text("utf-8"))
    gain = 100 * np.mean([*per_clip(results, run).values()])
    gain -= 100 * np.mean([*per_clip(results, floor).values()])
    ours, _ = page.data["experiments"]
    assert "The constant sentence is “<b>man dog”" in page.text
    assert ours["minus"][1]["cells"]["CIDEr"]["value"] == pytest.approx(gain)
    assert "a file of predictions" in dict(ours["settings"])["origin"]
    assert "One line a seed" not in page.text


@pytest.mark.parametrize("kind", ["no stages", "no history", "finished"])
def test_a_model_that_was_not_trained_here_gets_its_row_and_no_curves(results, kind):
    run = replace(results.run("a"), finished=kind == "finished")
    history = run.models[0] / "history.json"
    if kind == "no stages":
        history.write_text('{"format": "posvc-history", "version": 1, "stages": []}')
    elif kind == "no history":
        history.unlink()
    assert results.table(TABLE, [run]).lines[0].backbones == "resnet18"
    assert "Training steps" not in results.text("md")
    page = Page(report_of(results, [run]).read_text("utf-8"))
    assert dict(page.data["experiments"][0]["settings"])["origin"] == "not trained here"
    assert page.values("points") == []
