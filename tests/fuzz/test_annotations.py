"""Whatever an annotation file holds, its readers end in clips or in a PosvcError."""

import json
from contextlib import suppress
from math import isfinite

import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from posvc.datasets.contents import read_contents
from posvc.datasets.corpus import read_corpus, write_corpus
from posvc.datasets.predictions import read_predictions
from posvc.datasets.references import read_references
from posvc.errors import PosvcError
from tests.datasets.helpers import settings, touch

MSVD = ["-4wsuPCjDBc_5_15", "d7Gs0uGFLh0_5_13", "kWLNZzuo3do_86_93"]
MSRVTT = {"video0": "train", "video6513": "validate", "video7010": "test"}
EVENTS = {
    "duration": 9.5,
    "timestamps": [[0, 5], [4.5, 9.51]],
    "sentences": [" A dog.", " It runs."],
}
STEPS = {"duration": 9.5, "annotations": [{"id": 0, "segment": [0, 5], "sentence": "stir"}]}
SUBSETS = [(1, "training"), (6, "training"), (99, "validation")]
JSON_SAMPLES = [
    ("msvd", [{"id": f"{name}.avi", "caption": ["a dog", "a cat"]} for name in MSVD]),
    ("msvd", {name: [{"caption": "a dog"}] for name in MSVD}),
    ("msrvtt", {"annotations": [{"id": 1, "image_id": name, "caption": "x"} for name in MSRVTT]}),
    (
        "msrvtt",
        {
            "videos": [
                {"video_id": name, "split": split, "start time": 1, "end time": 9.5}
                for name, split in MSRVTT.items()
            ],
            "sentences": [{"video_id": name, "caption": "a dog"} for name in MSRVTT],
        },
    ),
    ("activitynet", {"v_test": EVENTS}),
    ("vatex", [{"videoID": "x_000001_000011", "enCap": ["a dog"], "chCap": ["狗"]}]),
    ("youcook2", {"database": {f"v_{n}": {"subset": subset, **STEPS} for n, subset in SUBSETS}}),
    (
        "table",
        {split: [{"video": clip, "caption": ["x", ["y"]]}] for clip, split in MSRVTT.items()},
    ),
    (
        "table",
        [
            {"file_name": f"{split}/a.mp4", "text": "['x']", "start": 0, "end": 1.5, "rank": 1}
            for split in MSRVTT.values()
        ],
    ),
]
TEXT_SAMPLES = [
    (
        "table",
        'video,caption,split,start,end\na.mp4,"x, y",train,0,1:05\nsub/b,x,val,,\nc,x,test,,\n',
    ),
    (
        "table",
        'Title\nvideo\tcaption\tsplit\na.avi\t"x" y\ttrain\nclips/sub/b\tx\tval\nc\tx\ttest\n',
    ),
    (
        "table",
        "id;captions;subset;segment\nd;['x' 'y'];train;(0, 1)\nb;[{'raw': 'x'}];val;[1, 2]\n"
        'c;["x", "y"];test;[[0, 1], [1, 2]]\n',
    ),
    ("msvd", "# Captions\n" + "".join(f"{name} a dog\n" for name in MSVD)),
    ("msvd", "vid1\ta dog\nvid1201\ta dog\nvid1301\ta dog\n"),
    (
        "msvd",
        "VideoID,Start,End,Language,Description\r\r\n"
        + "".join(f"{name.replace('_', ',')},English,A dog.\r\r\n" for name in MSVD),
    ),
    *((kind, json.dumps(content)) for kind, content in JSON_SAMPLES),
]
PIECES = [
    *rb""" " "" , ; : [ ] { } # / // .. ../ \ _ - . 0 1e999 NaN \ud800 \u0000 .mp4 """.split(),
    *(b"\n", b"\r", b"\t", b" ", b"\0", b"\xff", b"\xef\xbb\xbf", "²٣\u2028".encode()),
    *(b"null", b"9" * 400, b"x" * 5001, b"video", b"caption", b"id", b"'", b"(", b"```"),
]
FIELDS = "id video video_id image_id caption sentences annotations videos split test start end"
NAMES = st.sampled_from([*FIELDS.split(), "segment", "timestamps", "duration", "rank"])
TEXT = (
    st.text(max_size=5)
    | NAMES
    | st.sampled_from(["", "[]", "['\\ud800']", "[1", "\ud800", "a/\0", "/", "²", "x/" * 3000])
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.just(10**400) | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("annotations")
    touch(folder, "clips/a.mp4", "clips/a.avi", "clips/sub/b/1.jpg", "clips/video0.mp4")
    (folder / "train.json").write_text(json.dumps({f"v_{number}": EVENTS for number in range(40)}))
    videos = [{"videoID": f"v_{number}", "enCap": ["a dog"]} for number in range(40)]
    (folder / "vatex_training_v1.0.json").write_text(json.dumps(videos))
    path = folder / "captions"
    datasets = {
        kind: settings(format=kind, captions=path, videos=folder / "clips")
        for kind in dict(TEXT_SAMPLES)
    }

    def read(kind, content):
        path.write_bytes(content)
        with suppress(PosvcError):
            references = read_references(path)
            assert all(references.resolve(clip) == clip for clip in references.captions)
        with suppress(PosvcError):
            assert all(isinstance(part, str) for pair in read_predictions(path) for part in pair)
        with suppress(PosvcError):
            found = read_contents("mine", datasets[kind], ())
            "".join(clip.id + "".join(clip.captions) for clip in found.clips).encode()
            assert found.seconds is None or isfinite(found.seconds)
            write_corpus(folder / "corpus.json", found.clips)
            assert read_corpus(folder / "corpus.json") == found.clips
            return found

    return read


def changed(value, data):
    """With one part, at any depth, replaced, renamed or removed."""
    if not value or not isinstance(value, list | dict) or not data.draw(st.integers(0, 5)):
        return data.draw(VALUES)
    copy = value.copy()
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    action = data.draw(st.sampled_from(["enter", "enter", "enter", "rename", "remove"]))
    if action == "enter":
        copy[key] = changed(value[key], data)
    else:
        removed = copy.pop(key)
        if action == "rename" and isinstance(copy, dict):
            copy[data.draw(TEXT)] = removed
    return copy


def test_the_samples_are_sound(read):
    assert [text for kind, text in TEXT_SAMPLES if not read(kind, text.encode())] == []


@given(st.sampled_from(JSON_SAMPLES), st.data())
def test_json_of_any_shape(read, sample, data):
    kind, content = sample
    for _ in range(data.draw(st.integers(1, 3))):
        content = changed(content, data)
    read(kind, json.dumps(content).encode())


@given(st.sampled_from(TEXT_SAMPLES), st.data())
def test_damaged_text(read, sample, data):
    kind, content = sample[0], sample[1].encode()
    for _ in range(data.draw(st.integers(1, 4))):
        start = data.draw(st.integers(0, len(content)))
        end = start + data.draw(st.sampled_from([0, 0, 1, 5, 1000]))
        content = content[:start] + data.draw(st.sampled_from(PIECES)) + content[end:]
    read(kind, content)


@given(st.data())
def test_damaged_parquet(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "captions.parquet"
    parquet.write_table(pyarrow.table({"id": ["a", "b"], "text": [["x"], ["y", "z"]]}), path)
    content = bytearray(path.read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    path.write_bytes(content)
    with suppress(PosvcError):
        assert all(isinstance(clip, str) for clip in read_references(path).captions)
