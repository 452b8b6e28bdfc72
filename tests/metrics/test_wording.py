"""The metrics that are always there, against counts made by hand and against fresh samples."""

import numpy as np
import pytest

from posvc.metrics.scores import OutdatedScores, read_scores, write_scores
from posvc.metrics.wording import with_wording
from posvc.report.tables.bootstrap import estimate
from tests.metrics.fake import fake_scores

SAID = {"a": "A man is cooking.", "b": "a man is cooking", "c": "two dogs chase a cat", "d": ""}
WRITTEN = {"a": ["Two men eat"], "b": ["a woman cooks"], "c": ["a dog", "cats run"], "d": ["rain"]}


def worded(training):
    scores = fake_scores(SAID | {"d": "x"}, WRITTEN)
    return with_wording(scores, list(SAID.values()), list(WRITTEN.values()), training)


def test_each_is_what_a_count_by_hand_gives(tmp_path):
    write_scores(tmp_path / "scores.json", worded(["a MAN is cooking!", "a cat"]))
    scores = read_scores(tmp_path / "scores.json")
    assert {name: scores.corpus[name] for name in scores.further} == pytest.approx(
        {
            "Distinct_captions": 3 / 4,
            "Novel_captions": 2 / 4,
            "Words_used": 8,
            "Mean_length": 13 / 4,
            "Unsupported_nouns": 1 / 4,  # of man, man, dogs and cat: b's man
        }
    )
    assert scores.per_clip["Unsupported_nouns"].tolist() == [0, 1, 0, 0]
    shown = estimate([scores], scores.clips)
    assert [shown[name].value for name in ("Novel_captions", "Words_used")] == pytest.approx(
        [50, 8]
    )


def test_the_interval_of_a_distinct_count_covers_what_fresh_clips_give():
    chance, odds = np.random.default_rng(0), 1 / np.arange(1, 301)
    odds /= odds.sum()
    expected = (1 - (1 - odds) ** 100).sum()  # distinct captions among 100 clips
    clips, covered = [f"{n:03}" for n in range(100)], 0
    base = fake_scores(dict.fromkeys(clips, "a"), {clip: ["a"] for clip in clips})
    for _ in range(20):
        said = [f"word{n}" for n in chance.choice(300, 100, p=odds)]
        found = estimate([with_wording(base, said, [["a"]] * 100)], clips)["Distinct_captions"]
        assert found.value == pytest.approx(len(set(said)))
        covered += found.interval[0] < expected < found.interval[1]
    assert covered >= 17


def test_an_earlier_format_asks_to_be_scored_again(tmp_path):
    (tmp_path / "old.json").write_text('{"format": "posvc-scores", "version": 1}')
    with pytest.raises(OutdatedScores, match=r"old\.json is from an earlier posvc"):
        read_scores(tmp_path / "old.json")
