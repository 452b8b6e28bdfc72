from dataclasses import replace

from posvc.inference.control_results import (
    ControlResults,
    ControlRow,
    EditedCaption,
    write_control,
)
from tests.report.pages import Page, report_of
from tests.report.results import AWKWARD

TEMPLATE = ControlRow("ART NOUN", "template", False, 0.5, 0.75, 0.4, 0.1, 0.9)
EDIT = replace(TEMPLATE, request="there is", kind="edit", placed=0.6, kept=0.3)
SETTINGS = {"kind": "control", "rows": {"a": {"label": "A"}, "b": {"label": "B"}}}


def measured(results, name, rows, seed=0, **edited):
    path = results.folder / f"control-{name}-{seed}.json"
    write_control(path, ControlResults("spaCy en_core_web_sm", "test", 30, 0.45, rows, edited))
    return results.run(name, seed=seed, control=path)


def values(lines):
    return {line.label: [cell.value for cell in line.cells] for line in lines}


def test_the_table_names_its_judge_and_averages_the_seeds_that_had_a_request(results):
    summary = replace(TEMPLATE, request="ten templates", kind="templates", exact=0.8)
    seeds = [(TEMPLATE, summary, EDIT), (replace(EDIT, exact=0.7, kept=None),)]
    runs = [measured(results, "a", rows, seed) for seed, rows in enumerate(seeds)]
    table = results.table(SETTINGS, runs)
    assert [line.seeds for line in table.lines] == [2, 1, 2]
    assert values(table.lines) == {
        "A: no request": [None, None, 45, None, None, None, None],
        "A: ten templates": [80, 0.75, 40, 10, 90, None, None],
        "A: there is": [60, 0.75, 40, 10, 90, 60, 30],
    }
    assert "spaCy en_core_web_sm" in results.text("tex").replace("\\", "")
    assert "templates: ART NOUN." in results.text("md")


def test_models_stand_side_by_side_and_strict_lines_come_last(results):
    reference = replace(TEMPLATE, request="its template", kind="reference", clips=20)
    itself = replace(reference, request="itself", kind="left out", exact=None, distance=None)
    rows = (replace(EDIT, strict=True), EDIT, itself, reference)
    free, strict = results.table(SETTINGS, *([measured(results, n, rows)] for n in "ab")).sections
    assert [(line.label, line.clips) for line in free.lines[2:]] == [
        ("A: its template", 20),
        ("B: its template", 20),
        ("Itself", 20),
        ("A: there is", 30),
        ("B: there is", 30),
    ]
    assert list(values(strict.lines)) == ["A: there is, strict", "B: there is, strict"]


def test_the_figure_marks_the_edited_words_by_whether_they_took_their_tags(results):
    words, asked = ["there", AWKWARD[0], "cat"], ["ADV", "VERB", "NOUN"]
    captions = [
        EditedCaption("", ["a", "cat"], ["ART", "NOUN"], ["ART", "NOUN"], []),
        EditedCaption("there is", words, asked, ["ADV", "ADJ", "NOUN"], [0, 1]),
    ]
    runs = [measured(results, "a", (EDIT,), clip002=captions)]
    results.table(SETTINGS, runs)
    page = Page(report_of(results, runs).read_text("utf-8"))
    assert f"no request a ART cat NOUN there is there ADV {AWKWARD[0]} VERB cat NOUN" in page.text
    assert "VERB verb ADV adverb" in page.text
    marks = [found for tag, found in page.elements if tag == "mark" and "title" in found]
    assert marks == [{"class": "took", "title": "ADV"}, {"class": "missed", "title": "ADJ"}]
    assert page.values("class").count("tag edited") == 2
