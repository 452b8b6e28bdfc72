import csv
import io
from dataclasses import asdict
from itertools import pairwise

import pytest

from posvc.errors import PosvcError
from posvc.report.inputs import filled_sheet
from posvc.report.tables.study import sign_test, wilson_interval
from tests.report.results import AWKWARD, Results, sentences

STUDY = {
    "kind": "study",
    "pairs": 20,
    "rows": {
        "first": {"label": "First"},
        "second": {"label": "Second", "published": {"msvd": [32.9, 41.8]}},
    },
}


class Study:
    """The first model always says 'good', the second 'poor'."""

    def __init__(self, results):
        self.results = results
        self.filled = filled_sheet(results.folder, "t")

    def make(self, good='good café, yes; "really"', **options):
        said = {"first": good, "second": "poor"}
        runs = [
            [self.results.run(name, dict.fromkeys(self.results.truth, text))]
            for name, text in said.items()
        ]
        return self.results.table(STUDY, *runs, **options)

    @property
    def sheets(self):
        return sorted(self.filled.parent.glob("t.sheet-*.csv"))

    def rows(self):
        return list(csv.reader(self.sheets[0].read_text(encoding="utf-8-sig").splitlines()))

    def judged(self):
        """Twelve for the good caption, three for the poor one, one tie, and four left blank."""
        header, *rows = self.rows()
        for number, row in enumerate(rows[:15]):
            row[-1] = "A" if row[4].startswith("good") == (number < 12) else "B"
        rows[15][-1] = "same"
        return [header, *rows]

    def hand_in(self, rows, encoding="utf-8", **dialect):
        text = io.StringIO()
        csv.writer(text, **dialect).writerows(rows)
        self.filled.write_bytes(text.getvalue().encode(encoding))


@pytest.fixture
def study(results):
    made = Study(results)
    made.make()
    return made


def shares(table):
    return [[cell.value for cell in line.cells] for line in table.lines[:2]]


def test_the_sheet_is_blind_balanced_and_shuffled(study):
    header, *rows = study.rows()
    assert header[4:6] == ["caption A", "caption B"]
    assert not {"first", "second"} & set(study.sheets[0].read_text().lower().split(","))
    videos, sides = [row[1] for row in rows], [row[4] == "poor" for row in rows]
    assert len(set(videos)) == 20
    assert videos != sorted(videos)
    assert sum(sides) == 10
    assert 3 < sum(a != b for a, b in pairwise(sides)) < 17


def test_an_unjudged_study_shows_no_figures_and_says_what_to_do(study):
    table = study.make()
    assert shares(table) == [[None, None], [None, None]]
    assert str(study.sheets[0]) in " ".join(table.notes)
    assert str(study.filled) in " ".join(table.notes)


@pytest.mark.parametrize(
    ("caption", "shown"), [(text, text.replace("=", "'=")) for text in AWKWARD]
)
def test_captions_stay_text(results, caption, shown):
    study = Study(results)
    study.make(caption)
    assert all(set(row[4:6]) == {shown, "poor"} for row in study.rows()[1:])


SAVED = {
    "clean": (lambda rows: rows, {}),
    "Excel, UTF-8": (lambda rows: rows, {"encoding": "utf-8-sig"}),
    "Excel, German": (lambda rows: rows, {"encoding": "cp1252", "delimiter": ";"}),
    "old Mac": (lambda rows: rows, {"encoding": "mac-roman", "lineterminator": "\r"}),
    "tabs, all quoted": (lambda rows: rows, {"delimiter": "\t", "quoting": csv.QUOTE_ALL}),
    "title, empty rows": (lambda rows: [["Sheet 1"], [], *rows, [""] * 7, []], {}),
    "sorted anew": (lambda rows: [rows[0], *rows[:0:-1]], {}),
    "columns moved": (lambda rows: [[row[-1], *row[:-1]] for row in rows], {}),
    "notes added": (lambda rows: [[*rows[0], "my\nnotes"], *([*r, "a\nb"] for r in rows[1:])], {}),
    "case, spaces": (lambda rows: [[*row[:-1], f" {row[-1].swapcase()} "] for row in rows], {}),
    "blank cells cut": (lambda rows: [row if row[-1] else row[:-1] for row in rows], {}),
}


@pytest.mark.parametrize(("edit", "saving"), SAVED.values(), ids=SAVED)
def test_the_tally_is_the_same_however_it_was_saved(study, edit, saving):
    study.hand_in(edit(study.judged()), **saving)
    table = study.make()
    assert shares(table) == [[75, 6.25], [18.75, 6.25]]
    assert table.lines[0].clips == 16
    assert table.lines[0].cells[0].p == pytest.approx(2 * (1 + 15 + 105 + 455) / 2**15)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        (-1, "left", "row 3: 'left' is no verdict. Write A, B or same"),
        (0, "7", "row 3: '7' is on no sheet"),
    ],
)
def test_a_wrong_cell_is_named_with_its_row(study, column, value, message):
    rows = study.judged()
    rows[2][column] = value
    study.hand_in(rows)
    with pytest.raises(PosvcError, match=message):
        study.make()


def test_a_pair_judged_twice_is_refused(study):
    rows = study.judged()
    study.hand_in([*rows, rows[1]])
    with pytest.raises(PosvcError, match=r"row 22: .* more than once"):
        study.make()


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04\x00\xff" * 50_000, "item".encode("utf-16")])
def test_what_is_no_csv_is_refused_with_the_cure(study, content):
    study.filled.write_bytes(content)
    with pytest.raises(PosvcError, match=r"t\.filled\.csv .* 'CSV UTF-8'"):
        study.make()
    assert study.filled.read_bytes() == content


def test_work_survives_new_captions_and_is_tallied_with_its_own_key(study):
    (sheet,) = study.sheets
    study.hand_in(study.judged())
    work = study.filled.read_bytes()
    sheet.write_bytes(work)
    study.make()
    table = study.make("good again")
    assert sheet.read_bytes() == study.filled.read_bytes() == work
    assert len(study.sheets) == 2
    assert shares(table) == [[75, 6.25], [18.75, 6.25]]
    assert "16 of the verdicts are on an earlier sheet" in " ".join(table.notes)


@pytest.mark.parametrize("judged", [150, 149])
def test_only_a_finished_study_is_compared_with_the_paper(tmp_path, judged):
    results = Results(tmp_path, sentences(150), {"dataset": "msvd", "tables": "asgn-4"})
    settings = asdict(results.study.tables["asgn-4"])
    runs = [[results.run(name)] for name in settings["rows"]]
    results.table(settings, *runs)
    (sheet,) = (tmp_path / "study").glob("*.csv")
    header, *rows = sheet.read_text().splitlines()
    filled_sheet(tmp_path, "t").write_text(
        "\n".join([header, *(f"{r}same" for r in rows[:judged])])
    )
    table = results.table(settings, *runs, published_on="msvd")
    last = ["-32.9", "+58.2"] if judged == 150 else ["32.9", "41.8"]
    assert [cell.headline for cell in table.lines[-1].cells] == last


def test_statistics_match_textbook_values():
    # Worked by solving |share - p| = 1.96 sqrt(p (1 - p) / total) for p.
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=5e-5)
    assert wilson_interval(0, 20) == pytest.approx((0, 0.1611), abs=5e-5)
    assert sign_test(8, 2) == sign_test(2, 8) == 112 / 1024
    assert sign_test(5, 5) == sign_test(0, 0) == 1
