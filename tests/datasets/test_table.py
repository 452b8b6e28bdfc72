import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from posvc.datasets import table as tables
from posvc.datasets.clips import Clip
from posvc.datasets.contents import read_annotations
from posvc.errors import PosvcError
from posvc.settings.corpus import SourceSettings

ROWS = [
    ["video", "caption", "split"],
    ["0012", 'A dog, "Rex", runs; fast', "train"],
    ["café 1", "NA", "val"],
    ["0012", "=1+1 dogs", "train"],
    ["take.2", "a cat", "test"],
]
CLIPS = [
    Clip("0012", "0012", "train", ('A dog, "Rex", runs; fast', "=1+1 dogs")),
    Clip("café 1", "café 1", "val", ("NA",)),
    Clip("take.2", "take.2", "test", ("a cat",)),
]


def saved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "captions.csv").write_bytes(text.encode())
        return tmp_path / "captions.csv"

    return write


def read_table(path):
    return tables.read_table(path).clips


def read(path):
    return read_annotations(SourceSettings("table", captions=path)).clips


VARIANTS = {
    "clean": saved(ROWS),
    "semicolons": saved(ROWS, delimiter=";"),
    "tabs": saved(ROWS, delimiter="\t"),
    "bom and crlf": "\ufeff" + saved(ROWS, lineterminator="\r\n"),
    "cr": saved(ROWS, lineterminator="\r"),
    "all quoted": saved(ROWS, quoting=csv.QUOTE_ALL),
    "empty rows": saved([[], *ROWS[:2], ["", " ", ""], [], *ROWS[2:], ["", "", ""]]),
    "title": 'Video captions, 12" edition\n\n' + saved(ROWS, delimiter=";"),
    "header case": saved([[" Video", "CAPTION ", "Split"], *ROWS[1:]]),
    "other columns": saved([["", *row[::-1], "my\nnotes", ""] for row in ROWS]),
    "repeated header": saved([*ROWS[:3], ROWS[0], *ROWS[3:]]),
    "line break": saved(ROWS).replace("runs; fast", "runs;\r\nfast"),
    "spaces after commas": saved(ROWS).replace("0012,", "0012, "),
    "no-break space": saved(ROWS).replace(" ", "\xa0"),
    "decomposed accent": saved(ROWS).replace("é", "e\u0301"),
    **{
        name: saved(ROWS).replace(",val", f",{name}")
        for name in ("Valid", "validate", "VALIDATION")
    },
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_tables_as_people_save_them(table, variant):
    assert read(table(VARIANTS[variant])) == CLIPS


@given(st.lists(st.text('ab,;\t"\n é', max_size=12), min_size=1), st.sampled_from(",;\t"))
def test_any_caption_comes_back(tmp_path_factory, endings, delimiter):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    captions = [f"{ending}x{ending}" for ending in endings]
    if delimiter == "\t":  # a tab in a TSV's cell cannot be told from the end of the cell
        captions = [caption.replace("\t", " ") for caption in captions]
    rows = [["video", "caption"], *(["v", caption] for caption in captions)]
    path.write_text(saved(rows, delimiter=delimiter), encoding="utf-8")
    assert [text.split() for text in read_table(path)[0].captions] == [c.split() for c in captions]


@pytest.mark.parametrize(
    "captions",
    [
        ['"Stop" says the sign', "a cat"],
        ['"Hello there, she says', "a cat"],
        ['"Hello there', "a cat", 'a nail of 3"'],
        ['"Hello', '"Bye'],
    ],
)
@pytest.mark.parametrize("row", ["{video}\t{caption}", "{caption}\t{video}\t{split}"])
def test_a_quotation_mark_in_a_tsv_is_text(table, captions, row):
    lines = [row.format(video="video", caption="caption", split="split")]
    lines += [row.format(video=n, caption=text, split="val") for n, text in enumerate(captions)]
    assert [clip.captions for clip in read_table(table("\n".join(lines)))] == [
        (caption,) for caption in captions
    ]


def test_a_spreadsheets_tsv_keeps_its_quoting(table):
    text = 'video\tcaption\né\t"""Stop"", he\nsays"\nb\t"one\ttwo"\n'
    assert [c.captions for c in read_table(table(text))] == [('"Stop", he says',), ("one two",)]


@pytest.mark.parametrize("text", ["word " * 200_000, "a, b " * 200_000, "." * 10**6], ids="wcd")
@pytest.mark.parametrize("row", ['a,"{}"', "a,{}", "a\t{}"])
def test_a_huge_caption_is_told_its_length(table, text, row):
    header = "video\tcaption" if "\t" in row else "video,caption"
    with pytest.raises(PosvcError, match=r"row 2: the caption has [\d,]{7,} characters.*5,000"):
        read_table(table(f"{header}\n{row.format(text)}\n"))


def test_extensions_stay_only_where_they_tell_videos_apart(table):
    clips = read_table(
        table("video,caption\na.MP4,x\na,y\nb.mp4,x\nb.avi,x\nsub\\c.mov,x\nd.mxf,x\n")
    )
    assert [(clip.id, clip.video, len(clip.captions)) for clip in clips] == [
        ("a", "a.mp4", 2),
        ("b.mp4", "b.mp4", 1),
        ("b.avi", "b.avi", 1),
        ("sub/c", "sub/c.mov", 1),
        ("d.mxf", "d.mxf", 1),  # imported features may be stored under this id
    ]


def test_segments(table):
    text = "video;caption;start;end\na;x;1,5;75\na;y;1.50;1:15\na;z;0;1:00:00.5\na;whole;;\n"
    assert [(c.id, c.start, c.end, c.captions) for c in read_table(table(text))] == [
        ("a_1.5_75", 1.5, 75, ("x", "y")),
        ("a_0_3600.5", 0, 3600.5, ("z",)),
        ("a", None, None, ("whole",)),
    ]


@pytest.mark.parametrize(
    "time", ["1200.5", "1200,5", "1,200.5", "1.200,5", "1\xa0200,5", "1.2005E+03", "0:20:00,500"]
)
def test_times_as_spreadsheets_write_them(table, time):
    (clip,) = read_table(table(f"video;caption;start;end\na;x;1.234;{time}\n"))
    assert (clip.start, clip.end) == (1.234, 1200.5)


def test_hashed_splits_keep_a_video_together_and_in_place(table):
    def splits(videos):
        rows = [[f"v{n}", "x", start, 9] for n in videos for start in (0, 1)]
        clips = read(table(saved([["video", "caption", "start", "end"], *rows])))
        return {(clip.video, clip.split) for clip in clips}

    many = splits(range(1000))
    assert len(many) == 1000
    assert splits(range(99, 0, -1)) < many
    for split, share in {"train": 800, "val": 100, "test": 100}.items():
        assert sum(name == split for _, name in many) == pytest.approx(share, abs=30)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,x,train\n\na,y,test", "row 4: 'a' is in test here and in train in row 2"),
        ('a,"x\ny",train\nb,y,', "row 3: the split is empty"),
        ('"a\nb",x,train', "row 2: the name .* has a line break"),
        ("a,x,holdout", "row 2: 'holdout' is not a split"),
        ("a,...,train\n,x,train", "row 2: the caption has no words.*\n.*row 3: it names no"),
        ("a,x,train,1,2,y", "row 2: it has more cells than the header"),
        ('a,x,train\nb,"x,train\nc,y,test', "row 3: the quotes do not pair up"),
        ("a,x,train,5,5", "row 2: the end, 5, is not after"),
        ("a,x,train,5,", "row 2: it has only one of start and end"),
        ("a,x,train,nan,5", "row 2: 'nan' is not a time"),
        ('a,x,train,0,"1,234"', "could mean 1.234 or 1234"),
        ("a_1_2,x,train\na,x,train,1,2", "row 3: another clip is named 'a_1_2'"),
        ("a.mp4,x,train\na.avi,x,train\na,x,train", "row 4: .* several extensions"),
        ("a,x,train\nb,x,test", "no clip in the val split"),
        ("", "holds no captions"),
        pytest.param("a,,train\n" * 50, "and 30 more rows", id="many"),
        pytest.param(f"a,{'x' * 6000},train", "over 5,000 characters", id="long"),
    ],
)
def test_bad_rows_are_reported(table, rows, message):
    with pytest.raises(PosvcError, match=message):
        read(table(f"video,caption,split,start,end\n{rows}\n"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no captions"),
        (b"film,words\na,x\n", "no header with an id and a caption"),
        (b"video,caption,Caption\n", "two columns named 'caption'"),
        ("video,caption\na,café\n".encode("cp1252"), "Save it as UTF-8"),
        (None, "no caption table"),
    ],
)
def test_bad_files_are_reported(tmp_path, content, message):
    if content is not None:
        (tmp_path / "captions.csv").write_bytes(content)
    with pytest.raises(PosvcError, match=message):
        read(tmp_path / "captions.csv")
