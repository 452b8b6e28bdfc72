"""The files that `posvc score` reads."""

import csv
import io
import json

import pytest
from typer.testing import CliRunner

from posvc.cli import app
from posvc.datasets.fields import Fields
from posvc.datasets.predictions import read_predictions
from posvc.datasets.references import read_references
from posvc.errors import PosvcError
from posvc.metrics.java import java_problem
from posvc.text.tagging import words

CAPTIONS = {"a": ['"Stop", he says', "a sign"], "007": ["a cat"]}
PAIRS = [(clip, caption) for clip, captions in CAPTIONS.items() for caption in captions]
OPTIONS = {"id": "--id-field", "caption": "--caption-field"}


def json_lines(entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def each(**fields):
    """An entry per caption."""
    return [
        {name: make(clip, caption, n) for name, make in fields.items()}
        for n, (clip, caption) in enumerate(PAIRS)
    ]


def clip(clip, caption, number):
    return clip


def text(clip, caption, number):
    return caption


def number(clip, caption, number):
    return number


def in_cells(write):
    table = io.StringIO()
    rows = [(number, clip, write(texts)) for number, (clip, texts) in enumerate(CAPTIONS.items())]
    csv.writer(table).writerows([("", "video_id", "captions"), *rows])
    return table.getvalue()


LAYOUTS = {
    "mapping.json": CAPTIONS,
    "one-or-many.json": {"a": CAPTIONS["a"], "007": "a cat"},
    "gts.json": {c: [{"id": 1, "caption": t} for t in texts] for c, texts in CAPTIONS.items()},
    "nested.json": {c: {"duration": 3, "captions": texts} for c, texts in CAPTIONS.items()},
    "tokens.json": {c: [t.split() for t in texts] for c, texts in CAPTIONS.items()},
    "pairs.json": PAIRS,
    "vatex.json": [{"videoID": c, "enCap": t, "chCap": ["猫"]} for c, t in CAPTIONS.items()],
    "mlds.json": [{"id": f"{c}.avi", "caption": t} for c, t in CAPTIONS.items()],
    "two-ids.json": [
        {"video_id": c, "video": f"all/{c}.mp4", "id": 5, "caption": t} for c, t in CAPTIONS.items()
    ],
    "coco.json": {"images": [], "annotations": each(id=number, image_id=clip, caption=text)},
    "sentences.json": {"videos": [], "sentences": each(sen_id=number, video_id=clip, caption=text)},
    "karpathy.json": {
        "images": [
            {"filename": c, "sentences": [{"raw": t, "tokens": []} for t in texts]}
            for c, texts in CAPTIONS.items()
        ]
    },
    "lines.jsonl": json_lines(each(vid=clip, sentence=text)),
    "lines.txt": json_lines(each(id=clip, text=text)),
    "other.csv": 'Mine\n,Video ID;x\n;Video ID;split;Sentence\n0;a;dev;"""Stop"", he says"\n'
    "1;a;;a sign\n2;007;dev;a cat\n",
    "usual.csv": 'video,caption,text\na,"""Stop"", he says",x\na.mp4,a sign,x\n007,a cat,x\n',
    "header.tsv": "id\tdescription\n" + "".join(f"{c}\t{t}\n" for c, t in PAIRS),
    "oscar.tsv": "".join(
        f"{c}\t{json.dumps([{'caption': t, 'conf': 0.5} for t in texts])}\n"
        for c, texts in CAPTIONS.items()
    ),
    "pandas.csv": in_cells(repr),
    "pandas-tuples.csv": in_cells(lambda texts: repr(tuple(texts))),
    "pandas-mappings.csv": in_cells(lambda texts: repr([{"raw": t, "ok": True} for t in texts])),
    "numpy.csv": in_cells(lambda texts: "[" + "\n ".join(map(repr, texts)) + "]"),
    "json.csv": in_cells(json.dumps),
    "list-as-text.jsonl": json_lines({"id": c, "answer": repr(t)} for c, t in CAPTIONS.items()),
    "by-split.json": {
        "info": {"year": 2020},
        "Train": {"a": CAPTIONS["a"]},
        "val": [],
        "test": {"annotations": [{"image_id": "007", "caption": "a cat"}]},
    },
    "dated.jsonl": json_lines(
        entry | {"start_time": "2024-01-02", "end_time": "2024-01-03", "timestamp": 5, "set": "x"}
        for entry in each(vid=clip, sentence=text)
    ),
    "fenced.json": f"```json\n{json.dumps(CAPTIONS)}\n```\n",
    "fenced.csv": f"```csv\n{in_cells(repr)}```\n",
    "bare.tsv": "\ufeff# Mine\r\n\r\n" + "".join(f"{c}\t{t}\r\n" for c, t in PAIRS),
}


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return path

    return write


@pytest.mark.parametrize("name", LAYOUTS)
def test_references_in_anybodys_layout(save, name):
    assert read_references(save(name, LAYOUTS[name])).captions == CAPTIONS


@pytest.mark.parametrize(
    "content",
    [
        'a\t"Stop\nb\t\n',
        {"a": '"Stop', "b": ""},
        {"predictions": [{"image_id": "a", "caption": '"Stop'}, {"image_id": "b", "caption": ""}]},
        json_lines({"video": c, "caption": t, "pos": "X"} for c, t in [("a", '"Stop'), ("b", "")]),
    ],
)
def test_predictions_in_anybodys_layout(save, content):
    assert read_predictions(save("predictions.txt", content)) == [("a", '"Stop'), ("b", "")]


@pytest.mark.parametrize(
    "text", ["[music] a dog", '["Stop"] it says', "(a dog)", '("Hi")', "{x}", "[1]"]
)
def test_a_caption_may_begin_with_a_bracket(save, text):
    assert read_references(save("r.tsv", f"a\t{text}")).captions == {"a": [text]}


def test_a_prediction_is_not_taken_from_the_reference_beside_it(save):
    path = save("p.csv", "video,caption,prediction\na,the truth,a guess\n")
    with pytest.raises(PosvcError, match="'caption' or 'prediction'"):
        read_predictions(path)
    assert read_predictions(path, Fields({"caption": "prediction"})) == [("a", "a guess")]


def test_a_clip_may_be_named_like_a_key_that_holds_entries(save):
    captions = {"data": ["x"], "a": ["y"]}
    assert read_references(save("r.json", captions)).captions == captions


def test_a_single_json_line_is_an_entry(save):
    path = save("one.jsonl", {"video_id": "a", "captions": ["x", "y"]})
    assert read_references(path).captions == {"a": ["x", "y"]}


@pytest.mark.parametrize("form", ["json", "csv"])
def test_two_fields_that_could_be_meant_are_named_and_can_be_chosen(save, form):
    entry = {"video_id": "v", "clip_id": "c", "caption": "x", "sentence": "y", "mine": "z"}
    content = [entry] if form == "json" else f"{','.join(entry)}\n{','.join(entry.values())}\n"
    path = save(f"both.{form}", content)
    with pytest.raises(PosvcError, match=r"'video_id' or 'clip_id'.* --id-field"):
        read_references(path, Fields(options=OPTIONS))
    with pytest.raises(PosvcError, match=r"'caption' or 'sentence'.* --caption-field"):
        read_references(path, Fields({"id": "clip_id"}, OPTIONS))
    with pytest.raises(PosvcError, match=r"no field 'typo'.*sentence, mine"):
        read_references(path, Fields({"id": "clip_id", "caption": "typo"}, OPTIONS))
    assert read_references(path, Fields({"id": "Clip_ID", "caption": "mine"})).captions == {
        "c": ["z"]
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("no-ids.txt", "a man is playing\na cat runs\n", "does not begin with an id, a tab"),
        ("three.tsv", "a\t0\ta cat\n", "Add a header"),
        ("no-ids.json", ["a cat"], "its entries have no ids"),
        ("odd.json", [{"id": 1, "words": "x"}], "no field with a usual name for the caption"),
        ("cut.jsonl", '{"id": 1, "text": "x"}\n\n{"id', "not valid JSON.*line 3"),
        ("deep.json", "[" * 10**5, "not valid JSON"),
        ("half.json", '{"a": "\\ud83d"}', "not valid JSON"),
        ("twice.json", '{"a": ["x"], "a": ["y"]}', "the key 'a' 2 times"),
        ("empty.json", {"a": ["x"], "b": []}, "entry 2: 'b' has no caption"),
        ("empty.csv", "id,text\na,[]\n", "row 2: 'a' has no caption"),
        ("stray.csv", "id,text\na,x\nHope this helps\n", "row 3: 'Hope this helps' has no"),
        ("stray.tsv", "a\tx\n\n2\n", "row 3: '2' has no caption"),
        ("cut.tsv", "a\t['x', 'y\n", "row 1: .* begins like a list"),
        (
            "spans.json",
            {"a": {"timestamps": [[0, 1], [1, 2]], "sentences": ["x"]}},
            "2 spans for 1",
        ),
        ("text.parquet", "id,text", "Mend or replace"),
        ("commas.csv", "id,text\na,one, two\n", "row 2: it has more cells"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_unusable_files_are_named(save, name, content, message):
    with pytest.raises(PosvcError, match=f"{name}.*{message}"):
        read_references(save(name, content))


def test_a_path_finds_its_clip_but_not_a_namesake_in_another_folder(save):
    known = read_references(save("r.json", dict.fromkeys(["a", "day1/b.mp4", "x/c", "y/c"], "z")))
    names = ["clips/a.mp4", "b", "all/day1/b.mp4", "day2/b", "c", "/all/y/c.avi"]
    assert list(map(known.resolve, names)) == ["a", "day1/b", "day1/b", "day2/b", "c", "y/c"]


def test_the_caption_commands_lines_give_the_best_caption_of_each_video_or_span(save):
    known = read_references(save("r.csv", "video,caption,start,end\na,x,0,2.5\na,y,2.5,4\nb,z,,\n"))
    lines = [
        {"video": "clips/a.mp4", "caption": "first", "start": 0.0, "end": 2.5},
        {"video": "clips/a.mp4", "caption": "second", "start": 2.5, "end": 4.0},
        {"video": "clips/b.mp4", "caption": "best", "start": 1.0, "end": 2.0, "rank": 1},
        {"video": "clips/b.mp4", "caption": "worse", "start": 1.0, "end": 2.0, "rank": 2},
    ]
    path = save("said.jsonl", json_lines(line | {"pos": "", "score": -1} for line in lines))
    found = [(known.resolve(name), caption) for name, caption in read_predictions(path)]
    assert found == [("a_0_2.5", "first"), ("a_2.5_4", "second"), ("b", "best")]


def test_a_tables_segments_have_the_workflows_ids(save):
    path = save("segments.csv", "video,caption,start,end\na.mp4,x,0,1:05\n")
    assert list(read_references(path).captions) == ["a_0_65"]


@pytest.mark.parametrize(
    "path",
    [
        "score/indexed.csv",
        "msvd-descriptions/AllVideoDescriptions.txt",
        "msvd-corpus-alone/video_corpus.csv",
        "msvd-json/msvd_test.json",
        "msvd-json",
        "mlds/training_label.json",
    ],
)
def test_msvds_forms_hold_the_same_references(data, path):
    inputs = data.parent / "inputs"
    predictions = read_predictions(inputs / "score/predictions.txt")
    assert predictions == read_predictions(inputs / "score/predictions.json")
    coco = json.loads((inputs / "score/references.json").read_text())["annotations"]
    known = read_references(inputs / path)
    for name, _ in predictions:
        expected = [words(entry["caption"]) for entry in coco if entry["image_id"] == name]
        assert list(map(words, known.captions[known.resolve(name)])) == expected


@pytest.mark.parametrize(
    ("predictions", "references"),
    [
        ("predictions.txt", "indexed.csv"),
        pytest.param("predictions.json", "references.json", marks=pytest.mark.slow),
    ],
)
def test_the_command_gives_the_known_scores(data, predictions, references):
    if problem := java_problem():
        pytest.skip(problem)
    files = [str(data.parent / "inputs/score" / name) for name in (predictions, references)]
    options = ["--json", "--prediction-id-field", "image_id"]
    scores = json.loads(CliRunner().invoke(app, ["score", *files, *options]).stdout)
    assert scores["clips"] == 2
    assert [scores[name] for name in ("Bleu_4", "METEOR", "ROUGE_L", "CIDEr")] == pytest.approx(
        [0.6460, 0.3870, 0.7713, 3.7837], abs=5e-5
    )


def test_the_command_offers_its_options(save):
    predictions = save("p.json", [{"id": "a", "caption": "x", "text": "y"}])
    references = save("r.json", [{"id": "a", "caption": "x", "sentence": "y"}])
    command = ["score", str(predictions), str(references)]
    assert "--prediction-field" in str(CliRunner().invoke(app, command).exception)
    result = CliRunner().invoke(app, [*command, "--prediction-field", "text"])
    assert "--caption-field" in str(result.exception)
