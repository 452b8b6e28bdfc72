"""A user's metric: what its function may return, and what is said when it is broken."""

import re

import pytest

from posvc.errors import PosvcError
from posvc.metrics.custom import ScoredClip, clip_values
from posvc.metrics.scores import METRICS
from posvc.settings.load import load_config, load_studies
from posvc.settings.tables import CustomMetric

CLIPS = [ScoredClip("x", None), ScoredClip("y", None)]


def values(folder, source):
    (folder / "mine.py").write_text(source)
    metric = CustomMetric("Mine", folder / "mine.py", "score")
    return clip_values(metric, CLIPS, ["A dog.", "cat"], [("a", "b"), ("c",)])


def returning(expression):
    return f"def score(said, references):\n    return {expression}"


def test_the_function_gets_the_captions_as_written(tmp_path):
    source = returning("[len(s) + len(r) / 10 for s, r in zip(said, references)]")
    assert values(tmp_path, source).tolist() == [6.2, 3.1]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def score(:", "mine.py: SyntaxError: invalid syntax (mine.py, line 1)"),
        ("\nimport no_such_thing", "mine.py, line 2: ModuleNotFoundError"),
        ("raise SystemExit(3)", "line 1: SystemExit"),
        ("score = 3", "has no function 'score'"),
        ("def score(said): pass", "takes 1 positional argument but 2 were given"),
        (returning("1 / 0"), "mine.py, line 2: ZeroDivisionError"),
        (returning("None"), "gave None for 2 clips"),
        (returning("0.5"), "gave 0.5 for 2 clips"),
        (returning("[1, 2, 3]"), "shape (3,) for 2 clips"),
        (returning("said"), "gave no numbers"),
        (returning("[1, float('nan')]"), "gave nan for clip 'y'"),
    ],
)
def test_a_broken_file_gets_a_plain_message(tmp_path, source, message):
    with pytest.raises(PosvcError, match=re.escape(message)):
        values(tmp_path, source)


@pytest.mark.parametrize(
    ("metrics", "column", "message"),
    [
        ({"Mine": "absent.py:score"}, "CIDEr", "There is no file absent.py"),
        ({"Mine": __file__}, "CIDEr", "as file.py:function"),
        ({"CIDEr": f"{__file__}:values"}, "CIDEr", "Rename the metric"),
        ({"seed": f"{__file__}:values"}, "CIDEr", "Rename the metric"),
        ({"Mine": f"{__file__}:values"}, "mine", "Did you mean 'Mine'?"),
        ({}, "BERTScore", "Add it to that dataset's 'learned_metrics'"),
        ({"Mine": None}, "Mine", "Unknown metric 'Mine' in table main on demo"),
    ],
)
def test_a_wrong_name_is_found_before_any_job(metrics, column, message):
    config = {
        "dataset_defaults": {"custom_metrics": metrics},
        "table_definitions": {"main": {"metrics": [*METRICS[3:6], "CIDEr", column]}},
    }
    if column == "CIDEr":
        del config["table_definitions"]
    with pytest.raises(PosvcError, match=re.escape(message)):
        load_studies(load_config(config))
