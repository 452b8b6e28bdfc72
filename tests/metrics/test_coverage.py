"""What `posvc score` scores, and how much of the references that is."""

import json

import pytest
from typer.testing import CliRunner

from posvc.cli import app
from posvc.errors import PosvcError
from posvc.metrics.evaluate import Matched, match_predictions

SPLITS = {"video0": "train", "video7010": "test", "video7011": "test", "video7012": "test"}
TEST = dict.fromkeys(list(SPLITS)[1:], "a dog")
ENTRIES = [{"video_id": clip, "caption": "a dog"} for clip in SPLITS]
WITH_SPLITS = {
    "column.csv": "id,text,split\n" + "".join(f"{c},a dog,{s}\n" for c, s in SPLITS.items()),
    "subset.json": [e | {"subset": SPLITS[e["video_id"]] + "ing"} for e in ENTRIES],
    "keyed.json": {"train": ENTRIES[:1], "test": ENTRIES[1:]},
    "apart.json": {
        "videos": [{"video_id": clip, "split": split} for clip, split in SPLITS.items()],
        "sentences": ENTRIES,
    },
    "MSR_VTT.json": {"annotations": ENTRIES},
    "MSRVTT_data.json": {
        "videos": [{"video_id": clip, "split": "train"} for clip in SPLITS],
        "sentences": ENTRIES,
    },
}


@pytest.fixture
def files(tmp_path):
    def write(predictions, references, name="references.txt"):
        for file, content in ("predictions", predictions), (name, references):
            (tmp_path / file).write_text(content if type(content) is str else json.dumps(content))
        return tmp_path / "predictions", tmp_path / name

    return write


@pytest.mark.parametrize("name", WITH_SPLITS)
def test_part_of_a_split_is_refused_unless_it_is_asked_for(files, name):
    whole = match_predictions(*files(TEST, WITH_SPLITS[name], name))
    assert (whole.clips, whole.out_of, whole.splits) == (3, 3, ["test"])
    part = files({"7010": "a dog", "7012": "a dog"}, WITH_SPLITS[name], name)
    with pytest.raises(PosvcError, match=r"1 of the 3 test clips, such as 'video7011'.*--partial"):
        match_predictions(*part)
    asked = match_predictions(*part, partial=True)
    assert (asked.clips, asked.out_of) == (2, 3)


def test_the_command_shows_the_count(files, monkeypatch):
    monkeypatch.setattr(Matched, "scores", lambda *_: {"CIDEr": 0.5})

    def printed(references, *options):
        paths = map(str, files({"video7010": "a dog"}, references))
        return CliRunner().invoke(app, ["score", *paths, *options]).stdout

    assert printed(ENTRIES) == "CIDEr    0.5000\nClips    1 of 4\n"
    assert json.loads(printed(ENTRIES, "--json")) == {"CIDEr": 0.5, "clips": 1, "out_of": 4}
    coloured = WITH_SPLITS["column.csv"].replace("test", "\x1b[31m")
    assert printed(coloured, "--partial").endswith("Clips    1 of 3 (\\x1b[31m)\n")


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ('{"video0": "x", "video0": "y"}', "the key 'video0' 2 times"),
        ('{"results": {"video0": "x", "video0": "y"}}', "the key 'video0' 2 times"),
        ("video0\tx\nclips/video0.mp4\ty\n", "several captions for 'video0'"),
        ("id,text,rank\nvideo0,x,1\nvideo0,y,1\n", "several captions for 'video0'"),
        ("id,text,start,end\nvideo0,x,0,1\nvideo0.mp4,y,0,1\n", "several captions for 'video0#"),
        ({"video0": []}, "'video0' has no caption"),
        ({"video0": "\x1b[32ma dog"}, "control character U.001B"),
        ({"\x1b[2J": "a dog"}, r"such as '\\x1b\[2J'"),
    ],
    ids=range(8),
)
def test_predictions_that_would_mislead_are_refused(files, predictions, message):
    with pytest.raises(PosvcError, match=message):
        match_predictions(*files(predictions, ENTRIES))


def test_ranks_and_spans_are_no_repeats(files):
    rows = "id,text,rank,start,end\nvideo0,worse,1,0,1\nvideo0,best,0,0,1\nvideo0,later,0,1,2\n"
    matched = match_predictions(*files(rows, ENTRIES))
    assert list(matched.predicted.values()) == ["best", "later"]
    assert [matched.references[name] for name in matched.predicted] == [["a dog"]] * 2
    assert (matched.clips, matched.out_of) == (1, 4)


def test_whole_videos_are_scored_against_all_their_segments(files, caplog):
    references = [{"id": "a", "text": f"step {n}", "start": n, "end": n + 1} for n in (0, 1)]
    assert match_predictions(*files({"a": "x"}, references)).references["a"] == ["step 0", "step 1"]
    assert "predictions are of whole videos" in caplog.text
    assert match_predictions(*files({"a_1_2": "x"}, references)).references["a_1_2"] == ["step 1"]


def test_a_reference_of_too_many_words_is_refused(files):
    with pytest.raises(PosvcError, match=r"references.txt: a caption of 'a' has 2,400 words"):
        match_predictions(*files({"a": "x"}, {"a": ["y", "a " * 2400]}))


def test_words_that_meteor_could_not_align_are_refused(files):
    assert match_predictions(*files({"a": "a " * 1000}, {"a": "a cat on a mat"})).clips == 1
    with pytest.raises(PosvcError, match="over 25,000 pairs match"):
        match_predictions(*files({"a": "a " * 1000}, {"a": "A " * 26}))


def test_lists_in_cells_and_split_keys_give_the_same_pairs(data):
    folder = data.parent / "inputs/open"
    plain = match_predictions(
        folder / "json-in-tsv/a.pred.json", folder / "json-in-tsv/a.refs.json"
    )
    for predictions, references in [
        ("json-in-tsv/a.pred.tsv", "json-in-tsv/a.caption.tsv"),
        ("list-in-cell/a.pred.json", "list-in-cell/a.csv"),
        ("split-keyed-json/a.pred.json", "split-keyed-json/a.json"),
    ]:
        matched = match_predictions(folder / predictions, folder / references)
        assert (matched.predicted, matched.out_of) == (plain.predicted, 4)
        assert {clip: matched.references[clip] for clip in plain.predicted} == plain.references
