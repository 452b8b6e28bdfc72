import json

import pytest

from posvc.datasets.contents import read_contents
from posvc.datasets.predictions import captions_by_clip, import_predictions
from posvc.errors import PosvcError
from tests.datasets.helpers import settings

TABLE = "video,caption,split\nzoo,x,test\nhill,x,train\nbeach,x,test\nzoo,y,test\npark,x,test\n"
SAID = {"zoo": "a lion, asleep", "beach": "a man swims", "park": "a dog runs"}
LINES = "\n".join(SAID.values())
COCO = [{"image_id": clip, "caption": caption} for clip, caption in SAID.items()]


def listing_of(**keys):
    return read_contents("mine", settings(**keys), (), ["test"]).listing


@pytest.fixture
def read(tmp_path):
    (tmp_path / "captions.csv").write_text(TABLE)
    listing = listing_of(format="table", captions=tmp_path / "captions.csv")

    def imported(text, clips=tuple(SAID), partial=False):
        (tmp_path / "theirs").write_bytes(text.encode())
        import_predictions(
            tmp_path / "theirs", listing, "test", clips, tmp_path / "out.json", partial
        )
        results = json.loads((tmp_path / "out.json").read_text())
        return {each["image_id"]: each["caption"] for each in results}

    return imported


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(COCO),
        json.dumps([*COCO, {"image_id": "hill", "caption": "of another split"}]),
        "\n".join(json.dumps({"video": f"v/{k}.mp4", "caption": v}) for k, v in SAID.items()),
        "\n".join(map("\t".join, SAID.items())),
        LINES,
        f"```text\n{LINES}\n```\n",
        "\ufeff" + LINES.replace("\n", " \r\n\r\n") + "\r\n\r\n",
    ],
)
def test_each_form_gives_each_clip_its_caption(read, text):
    assert read(text) == SAID


def test_an_empty_line_is_a_caption_where_the_count_needs_it(read):
    assert read("a lion\n\na dog\n") == {"zoo": "a lion", "beach": "", "park": "a dog"}


def test_lines_count_all_clips_even_where_few_have_a_video(read):
    assert read(LINES, ["park"]) == {"park": "a dog runs"}


def test_part_of_a_split_is_scored_only_if_asked_for(read, caplog):
    with pytest.raises(PosvcError, match=r"1 of the 3 test clips.*'partial: true'"):
        read(json.dumps(COCO[1:]))
    assert list(read(json.dumps(COCO[1:]), partial=True)) == ["beach", "park"]
    assert "no caption for 1 of the 3 test clips, such as 'zoo'" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no captions"),
        (f"Our results\n{LINES}", "It has 4"),
        ("zoo,a lion\nbeach,a man\npark,a dog", "begin with the names of clips"),
        ("zoo a lion\nbeach a man\npark a dog", "begin with the names of clips"),
        ("moon\ta rover", "dataset has no captions for 1 .* such as 'moon'"),
        ("hill\ta goat", "none of the 3 test clips"),
        ("zoo\ta lion\nzoo.mp4\ta tiger", "several captions for 'zoo'"),
        ("zoo\t" + "a" * 5001, "5,001 characters"),
        ("zoo\t\x1b[32ma lion", "control character U.001B"),
    ],
    ids=range(9),
)
def test_a_file_that_does_not_fit_is_refused(read, text, message):
    with pytest.raises(PosvcError, match=message):
        read(text)


def test_lines_follow_the_numbers_of_a_benchmarks_clips(tmp_path):
    (tmp_path / "all.txt").write_text("video10000 x\nvideo9999 x\nvideo7010 x\n")
    found = listing_of(format="msrvtt", captions=tmp_path / "all.txt")
    assert found.splits["test"] == ["video7010", "video9999", "video10000"]


def test_msvds_lines_begin_with_vid1301(data):
    folder, file = data / "msvd" / "annotations", data / "golden" / "scn_msvd_test.txt"
    found = captions_by_clip(file, listing_of(format="msvd", captions=folder), "test")
    numbers = dict(map(str.split, (folder / "youtube_mapping.txt").read_text().splitlines()))
    lines = {f"vid{n}": line for n, line in enumerate(file.read_text().splitlines(), 1301)}
    assert {numbers[clip]: caption for clip, caption in found.items()} == lines
