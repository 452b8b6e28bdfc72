import json
import shutil

import numpy as np
import pytest
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer import ptbtokenizer

from posvc.datasets.clips import Clip
from posvc.datasets.corpus import write_corpus
from posvc.datasets.references import read_references
from posvc.errors import PosvcError
from posvc.metrics import java as java_tools
from posvc.metrics import meteor, scoring
from posvc.metrics.evaluate import match_predictions
from posvc.metrics.scores import METRICS, read_scores
from posvc.metrics.scoring import score_captions, score_file

REFERENCES = {
    "a": ["A man's dog is running.", "The dog runs in a park"],
    "b": ["Someone slices a lot of onions, in a café", "a woman is cutting an onion"],
    "c": ["two kids play"],
    "d": ["A T-shirt from the U.S. costs $3.50 (50% off)!"],
    "e": ["a bird sings"],
}
PREDICTED = {
    "a": "the dog runs in a park",
    "b": "somebody is slicing many onions in a café",
    "c": "",
    "d": "an american t-shirt costs $3.50",
    "e": "cars",
}


@pytest.fixture(scope="module")
def clean(java):
    return score_captions(PREDICTED, REFERENCES)


@pytest.fixture
def corpus(tmp_path):
    path = tmp_path / "corpus.json"
    write_corpus(path, [Clip(c, c, "test", tuple(texts)) for c, texts in REFERENCES.items()])
    return path


def score_predictions(*files):
    return match_predictions(*files).scores()


def assert_golden(scores, expected):
    assert [scores[metric] for metric in METRICS[3:]] == pytest.approx(expected, abs=0.0005)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("sents_test_lc_nopunc.txt", [0.5110, 0.3354, 0.7055, 0.7767]),
        ("video_corpus.csv", [0.5104, 0.3313, 0.7001, 0.7734]),
    ],
)
def test_golden_msvd(java, data, scn, save_results, name, expected):
    scores = score_predictions(save_results(scn.items()), data / "msvd/annotations" / name)
    assert_golden(scores, expected)


@pytest.mark.slow
def test_golden_msrvtt(java, data):
    predictions = data / "golden/faulkner_lstm1_msrvtt_test.json"
    scores = score_predictions(predictions, data / "annotations/msrvtt/test_videodatainfo.json")
    assert_golden(scores, [0.3967, 0.2727, 0.5968, 0.4652])


@pytest.mark.slow
def test_equals_pycocoevalcap_for_each_clip_and_any_sample(java, data, scn, tmp_path, monkeypatch):
    known = read_references(data / "msvd/annotations/video_corpus.csv")
    predicted = PREDICTED | {known.resolve(vid): scn[vid] for vid in list(scn)[:100]}
    references = {clip: (REFERENCES | known.captions)[clip] for clip in sorted(predicted)}
    scores = score_captions(predicted, references)

    # Its tokenizer writes beside its jar, so it gets a folder of its own.
    shutil.copy(java_tools.tool_file("tokenizer/stanford-corenlp-3.4.1.jar"), tmp_path)
    monkeypatch.setattr(ptbtokenizer, "__file__", str(tmp_path / "ptbtokenizer.py"))
    truths, results = (
        ptbtokenizer.PTBTokenizer().tokenize(
            {clip: [{"caption": text} for text in side[clip]] for clip in scores.clips}
        )
        for side in (references, {clip: [text] for clip, text in predicted.items()})
    )
    scorers = {"METEOR": Meteor(), "ROUGE_L": Rouge(), "CIDEr": Cider()}

    def theirs(clips):
        sides = [dict(enumerate(side[clip] for clip in clips)) for side in (truths, results)]
        bleu = zip(*Bleu().compute_score(*sides, verbose=0), strict=True)
        others = {name: scorer.compute_score(*sides) for name, scorer in scorers.items()}
        return dict(zip(METRICS, bleu, strict=False)) | others

    for metric, (whole, each) in theirs(scores.clips).items():
        assert scores.corpus[metric] == pytest.approx(whole, abs=1e-9)
        np.testing.assert_allclose(scores.per_clip[metric], each, atol=1e-9)
    drawn = np.random.default_rng(0).integers(len(predicted), size=len(predicted))
    sample = theirs([scores.clips[i] for i in drawn])
    ours = scores.resampled([np.bincount(drawn, minlength=len(predicted))])
    for metric in METRICS[:-1]:
        assert ours[metric][0] == pytest.approx(sample[metric][0], abs=1e-9)
    assert ours["CIDEr"][0] == pytest.approx(scores.per_clip["CIDEr"][drawn].mean())


def test_perfect_and_empty_captions(clean):
    for metric in ("Bleu_4", "METEOR", "ROUGE_L"):
        assert clean.per_clip[metric][[0, 2, 4]] == pytest.approx([1, 0, 0], abs=1e-6)
    paraphrase_matches = clean.meteor[:, 16:20].sum()
    assert paraphrase_matches > 0


def test_line_breaks_a_comma_locale_and_spaces_in_paths_change_nothing(
    clean, tmp_path, monkeypatch, save_results, corpus
):
    installed = tmp_path / "my café packages"
    for name in ("meteor/meteor-1.5.jar", "tokenizer/stanford-corenlp-3.4.1.jar"):
        (installed / name).parent.mkdir(parents=True)
        shutil.copy(java_tools.tool_file(name), installed / name)
    (installed / "meteor/data").symlink_to(java_tools.tool_file("meteor/data"))
    touched = {folder: folder.stat().st_mtime_ns for folder in installed.iterdir()}
    for module in (meteor, scoring):
        monkeypatch.setattr(module, "tool_file", installed.joinpath)
    monkeypatch.setattr("tempfile.tempdir", str(installed))
    monkeypatch.setenv("_JAVA_OPTIONS", "-Duser.language=de -Duser.country=DE")
    monkeypatch.setenv("LC_ALL", "C")
    broken = PREDICTED | {"a": "the\ndog\r\nruns\x0bin\u2028a\x85park\x0c"}

    score_file(save_results(broken.items()), corpus, tmp_path / "scores.json")

    scores = read_scores(tmp_path / "scores.json")
    assert scores.clips == clean.clips
    assert {metric: scores.corpus[metric] for metric in METRICS} == clean.corpus
    assert json.loads((tmp_path / "scores.json").read_text())["per_clip"]["METEOR"][0] == 1
    assert touched == {folder: folder.stat().st_mtime_ns for folder in installed.iterdir()}


def test_meteors_separator_in_a_caption_starts_no_new_reference(java):
    with_bars, without = meteor.meteor_statistics(
        ["a dog ||| runs", "a dog runs"], [["a cat ||| a dog runs"], ["a cat a dog runs"]]
    )
    assert with_bars == without


def test_a_single_clip_is_told_why_its_cider_is_zero(java, tmp_path, save_results, caplog):
    references = tmp_path / "coco.json"
    references.write_text(
        json.dumps({"annotations": [{"image_id": 7, "caption": "A dog runs by."}]})
    )
    scores = score_predictions(save_results([(7, "a dog runs by")]), references)
    assert [scores[metric] for metric in METRICS] == pytest.approx([1] * 6 + [0], abs=1e-6)
    assert "CIDEr is always 0 for a single clip" in caplog.text


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([], "no captions to score"),
        ([("a", "x"), ("z", "x")], "no captions for 1 of the 2 ids .* such as 'z'"),
        ([("a", "x"), ("a", "y")], "several captions for 'a'"),
        ([("a", None)], "'a' has no caption"),
        ([("a", "word " * 2000)], "over 5,000 characters"),
        ([("a", "a " * 2400)], "2,400 words, and none may be over 1,000"),
        ([("a", "a-" * 1200)], "over 1,000 words"),
    ],
)
def test_bad_predictions_are_refused(save_results, corpus, tmp_path, pairs, message):
    with pytest.raises(PosvcError, match=message):
        score_file(save_results(pairs), corpus, tmp_path / "scores.json")


@pytest.mark.parametrize(
    ("script", "message"),
    [(None, "no 'java' on the PATH"), ("#!/bin/sh\necho no runtime >&2; exit 1", "no runtime")],
)
def test_missing_or_broken_java_is_named(tmp_path, monkeypatch, script, message):
    if script:
        (tmp_path / "java").write_text(script)
        (tmp_path / "java").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert message in java_tools.java_problem()
    with pytest.raises(PosvcError, match=message):
        score_captions(PREDICTED, REFERENCES)
