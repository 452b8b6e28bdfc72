"""The report in a real browser, used as a reader would use it."""

import re
import shutil
from itertools import permutations
from types import SimpleNamespace
from urllib.parse import urlencode

import numpy as np
import pytest
from pycocoevalcap.cider.cider import Cider

from posvc.datasets.clips import Clip, Segment, Video
from posvc.datasets.corpus import write_corpus
from posvc.files import digest
from posvc.report.page import write_report
from posvc.report.previews import make_copies
from posvc.report.stored import read_captions
from posvc.settings.tables import MAIN_METRICS, WORDING_METRICS
from tests.report.browser import browser
from tests.report.pages import Page, make_report, report_of
from tests.report.real_size import real_size_job
from tests.report.results import AWKWARD, Results, garble, sentences

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="no chromium on PATH"),
]
PHONE, DESKTOP = 360, 1280
NAMES = ("gfn", "encdec-f", "asgn")
HYPHENATED = "-4wsuPCjDBc_5_15"  # as some of MSVD's ids are
# The place, width and opacity of each first cell, in a table that is scrolled to its end.
FIRST_COLUMN = """(each.scrollLeft = 1e4, [...each.querySelectorAll("tr > :first-child")]
    .filter(cell => cell.colSpan === 1).map(cell => {
        const left = cell.getBoundingClientRect().left - each.getBoundingClientRect().left;
        const paint = getComputedStyle(cell).backgroundColor;
        return [Math.round(left), cell.offsetWidth, paint.startsWith("rgb(")].join();
    }))"""


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with browser(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


@pytest.fixture(autouse=True)
def no_errors(tab):
    yield
    assert tab.messages == []


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """gfn has two seeds, and asgn had to skip five clips."""
    truth = sentences(44) | {HYPHENATED: "a cat runs in the park"}
    results = Results(tmp_path_factory.mktemp("study"), truth, {"experiments": ",".join(NAMES)})
    fewer = garble(dict(list(truth.items())[5:]), 0.4, 0) | {"clip007": "a unicorn jumps"}
    runs = {
        "gfn": [results.run("gfn", seed=seed, errors=0.2) for seed in (0, 1)],
        "encdec-f": [results.run("encdec-f", errors=0.25)],
        "asgn": [results.run("asgn", fewer)],
    }
    rows = {name: {"label": name.upper(), "published": {"msvd": [1, 2, 3, 4]}} for name in NAMES}
    settings = {"kind": "scores", "metrics": MAIN_METRICS, "rows": rows}
    results.table(settings, *runs.values(), published_on="msvd")
    floor = results.predictions("constant sentence", dict.fromkeys(truth, "a zebra"))
    page = report_of(results, [run for each in runs.values() for run in each], baseline=floor)
    said = {name: {c: p.text for c, p in read_captions(runs[name][0]).items()} for name in NAMES}
    cider = {name: per_clip(truth, captions) for name, captions in said.items()}
    return SimpleNamespace(
        results=results, runs=runs, page=page, truth=truth, said=said, cider=cider
    )


def per_clip(truth, said):
    scores = Cider().compute_score({c: [truth[c]] for c in said}, {c: [said[c]] for c in said})[1]
    return dict(zip(said, 100 * scores, strict=True))


def visit(tab, view, **fields):
    tab.evaluate(f"location.hash = '{view}?{urlencode(fields)}'")


def listed(tab, **fields):
    """The ids on all pages of a search."""
    visit(tab, "clips", **fields)
    ids = tab.each("#clips h4")
    while "Next" in tab.text(".pages"):
        tab.evaluate("document.querySelector('.pages a:last-child').click()")
        ids += tab.each("#clips h4")
    return ids


def test_any_two_experiments_are_compared_as_a_table_would_compare_them(tab, study):
    tab.open(study.page)
    for a, b in permutations(NAMES, 2):
        rows = {a: {"label": a, "against": b}, b: {"label": b}}
        settings = {"kind": "scores", "metrics": MAIN_METRICS + WORDING_METRICS, "rows": rows}
        test = study.results.table(settings, study.runs[a], study.runs[b], name="pair").lines[-1]
        visit(tab, "compare", a=a, b=b)
        shown = tab.each(".differences tbody tr", "[...each.cells].map(cell => cell.innerText)")
        assert [row[1:4] for row in shown[:9]] == [[c.headline, *c.details] for c in test.cells]
        cider, verdict = test.cells[3], tab.text(".verdict")
        assert verdict.startswith(cider.headline)
        assert f"{', '.join(cider.details)}, paired on {test.clips} clips" in verdict
        claim = f"{a} is {'above' if cider.value > 0 else 'below'} {b}"
        assert (claim if cider.p < 0.05 else "no clear difference") in verdict


def test_the_first_view_gives_the_paired_difference_and_leads_to_the_comparison(tab, study):
    tab.open(study.page)
    row = ".glance a[href*='a=asgn']"
    gap, p = tab.text(row).split(" ", 1)
    tab.click(row)
    assert re.match(rf"{re.escape(gap)} asgn is below gfn in CIDEr .*{p}", tab.text(".verdict"))
    gaps = np.array([score - study.cider["gfn"][c] for c, score in study.cider["asgn"].items()])
    tally = f"{sum(gaps < 0)} gfn higher {sum(gaps == 0)} tied {sum(gaps > 0)} asgn higher"
    assert tab.text(".tally") == tally
    tab.click(".tally .b")
    assert tab.text(".found").startswith(f"{sum(gaps < 0)} of 45 clips")


def test_clips_are_found_by_id_and_by_words(tab, study):
    def having(texts, words):
        return {clip for clip, text in texts.items() if f" {words} " in f" {text} "}

    tab.open(study.page)
    gfn, truth = study.said["gfn"], study.truth
    anywhere = set().union(*(having(texts, "cat") for texts in [truth, *study.said.values()]))
    searches = {
        "": set(truth),
        "clip007": {"clip007"},
        "004": {"clip004"},
        HYPHENATED: {HYPHENATED},
        "UNIC": {"clip007"},
        '"unic"': set(),
        "zebra": set(),
        "cat": anywhere,
        "-cat": set(truth) - anywhere,
        'a:"red car"': having(gfn, "red car"),
        "a:dog -ref:dog": having(gfn, "dog") - having(truth, "dog"),
        "( [* \\": set(),
    }
    assert all(searches[query] for query in ("-cat", 'a:"red car"', "a:dog -ref:dog"))
    for query, expected in searches.items():
        assert sorted(listed(tab, q=query)) == sorted(expected), query
    visit(tab, "clips", q="unicorn")
    assert tab.each("#clips .line > :nth-child(2)")[:3] == [study.said[n]["clip007"] for n in NAMES]
    assert tab.each("#clips mark") == ["unicorn"]


def test_clips_are_sorted_and_filtered_by_score_and_by_disagreement(tab, study):
    tab.open(study.page)
    a, b = study.cider["gfn"], study.cider["asgn"]
    gaps, pair = {clip: a[clip] - b[clip] for clip in b}, {"a": "gfn", "b": "asgn"}
    assert listed(tab, sort="id") == sorted(a)
    assert listed(tab, sort="worst") == sorted(a, key=lambda c: (round(a[c], 2), digest(c)))
    assert set(listed(tab, min=300, max=600)) == {c for c in a if 300 <= a[c] <= 600} != set()
    behind = listed(tab, sort="behind", **pair)
    assert behind[:40] == sorted(gaps, key=gaps.get), "and the skipped come last"
    assert listed(tab, sort="apart", **pair)[0] == max(gaps, key=lambda clip: abs(gaps[clip]))
    assert set(listed(tab, where="b", **pair)) == {clip for clip in gaps if gaps[clip] < 0}
    second = read_captions(study.runs["gfn"][1])["clip003"].text
    visit(tab, "clips", q="clip003", seed=1, **pair)
    assert f"gfn {second} " in tab.text("#clips .clips")
    assert "asgn seed 0 skipped n/a" in tab.text("#clips .clips")


def test_an_invented_word_is_counted_and_leads_to_its_clips(tab, study):
    tab.open(study.page, "words?a=asgn")
    tab.click("#words a[href*='unicorn']")
    assert tab.each("#clips h4") == ["clip007"]
    assert "unicorn" in tab.each("#clips .unsupported")


def test_settings_show_as_what_differs(tab, study):
    tab.open(study.page, "compare?a=gfn&b=encdec-f")
    assert tab.each("#compare .settings tbody tr") == [
        "stages\tpos, xe\txe",
        "seeds\t0, 1\t0",
        "model.fusion\tcross_gating\tconcatenation",
        "model.guidance\tpredicted\tnone",
    ]


def test_the_keyboard_finds_a_clip_and_its_link_opens_the_same_view(tab, study):
    tab.open(study.page)
    tab.press("/", *"clip01")
    tab.until("document.querySelectorAll('#clips h4').length === 10")
    first, second, *_ = tab.each("#clips h4")
    for _ in range(15):
        if tab.text(":focus") != first:
            tab.press("Tab")
    tab.press("Enter", "ArrowRight")
    assert tab.text("dialog[open] h2") == second
    shown, address = tab.text("dialog .answers"), tab.evaluate("location.hash")
    tab.press("Escape")
    tab.until("!location.hash.includes('clip=')")
    assert tab.text(":focus") == first
    tab.evaluate("history.go(-2)")
    tab.until("document.querySelector('#scores.shown')")
    tab.open(study.page, address[1:])
    assert tab.text("dialog[open] .answers") == shown
    assert len(tab.each("dialog .answers tbody tr")) == 5, "each seed, and the constant sentence"
    assert tab.each("[name=q]", "each.value") == ["clip01"]


def test_a_link_to_what_is_not_there_says_so(tab, study):
    tab.open(study.page, "compare?a=gone")
    assert "no “gone”" in tab.text("#toast")
    assert "gfn" in tab.text(".verdict")


def test_one_click_copies_a_table_and_another_sorts_one(tab, study):
    tab.open(study.page, "tables")
    tab.call(
        "Browser.grantPermissions", permissions=["clipboardReadWrite", "clipboardSanitizedWrite"]
    )
    tab.call("Emulation.setFocusEmulationEnabled", enabled=True)
    for place, (form, suffix) in enumerate(
        {"LaTeX": "tex", "Markdown": "md", "CSV": "csv"}.items()
    ):
        tab.click(f"#tables .export:nth-of-type({place + 1}) button")
        tab.until(f"document.querySelector('#toast').innerText === 'Copied as {form}'")
        assert tab.evaluate("navigator.clipboard.readText()") == study.results.text(suffix)
    tab.click("nav a")
    for _ in range(2):
        tab.click("[data-table=quality] th:nth-child(5) button")
    rising = ["constant sentence", "asgn", "encdec-f", "gfn"]
    assert tab.each("[data-table=quality] [scope=row]") == rising


def check_every_view(tab, page, width, clip):
    tab.open(page, width=width)
    for view in [*tab.each("nav a", "each.hash"), f"#clips?clip={clip}"]:
        tab.evaluate(f"location.hash = '{view}'")
        assert tab.evaluate("document.documentElement.scrollWidth") <= width, view
        assert tab.each("dialog", "each.scrollWidth <= each.clientWidth") == [True]
        for cells in tab.each(":is(.shown, dialog) .scroll:not(details *)", FIRST_COLUMN):
            assert len(set(cells)) == 1, "a heading must stay with its column, and hide the next"
            assert re.fullmatch(r"0,\d+,true", cells[0]), view


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_every_view_fits_and_keeps_each_figure_under_its_heading(tab, study, width):
    check_every_view(tab, study.page, width, "clip007")
    tab.open(study.page, "tables", width)
    rights = "[...each.cells].map(cell => cell.getBoundingClientRect().right).join()"
    assert len(set(tab.each("#tables tr:not(:has([colspan]))", rights))) == 1


def test_the_theme_follows_the_system_until_it_is_switched(tab, study):
    def lightness():
        colours = "[getComputedStyle(each).backgroundColor, getComputedStyle(each).color]"
        return [int(re.search(r"\d+", colour)[0]) > 128 for colour in tab.each("body", colours)[0]]

    tab.open(study.page, theme="dark")
    assert lightness() == [False, True]
    tab.click("#theme")
    assert lightness() == [True, False]


def test_text_stays_text_and_tags_stand_under_their_words(tab, tmp_path):
    tab.open(make_report(tmp_path), "clips")
    for text in AWKWARD:
        for start in ("clip", "reference", "gfn says", "asgn says"):
            assert f"{start} {text}" in tab.text("#clips")
    visit(tab, "clips", clip=f"clip {AWKWARD[0]}")
    assert AWKWARD[0] in tab.text("dialog .answers")
    assert "Tag probabilities 0 1" in tab.text("dialog .heatmaps")
    assert "NOUN noun" in tab.text("dialog > .key")
    assert len(tab.each("script")) == 2
    boxes = "[...each.children].map(part => part.getBoundingClientRect().toJSON())"
    pairs = tab.each("dialog .word:has(.tag)", boxes)
    assert len(pairs) == 4
    for word, tag in pairs:
        assert tag["top"] >= word["bottom"]
        assert tag["left"] + tag["right"] == pytest.approx(word["left"] + word["right"], abs=1)


def test_captions_read_as_proper_text_but_for_the_words_that_stand_over_tags(tab, tmp_path):
    results = Results(tmp_path, {"one": "the car's door", "two": "a dog"})
    run = results.run("gfn", {"one": "car 's", "two": "a dog"})
    results.table({"kind": "scores", "metrics": ["CIDEr"], "rows": {"gfn": {"label": "G"}}}, [run])
    tab.open(report_of(results, [run]), "clips")
    assert "car's" in tab.text("#clips") and "car 's" not in tab.text("#clips")
    visit(tab, "clips", clip="one")
    assert tab.each("dialog .answers .word", "each.textContent") == ["carART", "'sNOUN"]


def test_a_script_that_found_its_way_in_would_not_run(tab, tmp_path):
    page = make_report(tmp_path)
    page.write_bytes(page.read_bytes().replace(b"<main>", b"<main><script>ran = 1</script>"))
    tab.open(page)
    assert tab.evaluate("window.ran") is None
    assert "Content Security Policy" in tab.messages[0], "errors would go unseen"
    tab.events.clear()


# Once the clip has played by itself: the colours where the square ends, and where it began.
WATCH = """new Promise(resolve => {
    const video = document.querySelector("dialog video");
    video.loop = false;
    video.onended = () => {
        const canvas = new OffscreenCanvas(96, 48).getContext("2d", {willReadFrequently: true});
        canvas.drawImage(video, 0, 0, 96, 48);
        resolve([52, 20].map(x => [...canvas.getImageData(x, 24, 1, 1).data.slice(0, 3)]));
    };
})"""


def test_the_gallery_plays_from_the_file_alone(tab, tmp_path, moving_square):
    page = make_report(tmp_path / "results", moving_square).rename(tmp_path / "copy.html")
    shutil.rmtree(tmp_path / "results")
    tab.open(page, "clips?" + urlencode({"clip": f"clip {AWKWARD[1]}"}), PHONE)
    np.testing.assert_allclose(tab.evaluate(WATCH), [(255, 120, 0), (60, 60, 60)], atol=8)
    assert tab.each("dialog img", "each.naturalWidth > 0") == [True] * 4


def test_other_clips_play_from_beside_it_when_they_are_there(tab, tmp_path, moving_square):
    def frames():
        tab.open(page, "clips?clip=clip000")
        ready = "[...document.querySelectorAll('.strip video')].filter(v => v.readyState > 1)"
        tab.until(f"{ready}.length === 4")
        return tab.each(".strip video", "each.currentTime")

    results = Results(tmp_path / "results", sentences(3))
    write_corpus(results.corpus, [Clip(c, c, "test", (t,), 1, 2) for c, t in results.truth.items()])
    video, run = shutil.copy(moving_square, tmp_path / "#1 100%.mp4"), results.predictions("a")
    results.table({"kind": "scores", "metrics": ["CIDEr"], "rows": {"a": {"label": "A"}}}, [run])
    page = report_of(results, [run], video, gallery=0)
    assert "data:video" not in str(Page(page.read_text("utf-8")).data)
    assert frames() == [1.125, 1.375, 1.625, 1.875], "its own stretch of the dataset's file"
    make_copies([Video("v", video, (Segment("clip000", 1, 2),))], results.folder / "playable")
    video.unlink()
    assert frames() == [0.125, 0.375, 0.625, 0.875]
    visit(tab, "clips", clip="clip001")
    tab.until("document.querySelector('dialog').innerText.includes('snakemake playable')")


def test_a_report_of_real_size_is_small_enough_to_mail_and_has_every_clip(tab, data, tmp_path):
    page = tmp_path / "report.html"
    write_report(real_size_job(data, tmp_path), page)
    assert page.stat().st_size < 25_000_000
    for width in (PHONE, DESKTOP):
        check_every_view(tab, page, width, "video9999")
    assert tab.text(".found").startswith("2,990 of 2,990 clips")
    assert len(tab.each("dialog .answers tbody tr")) == 21
    assert len(tab.each("dialog .references li")) == 20
    visit(tab, "setup")
    assert "gfn-rl stages pos, xe, scst " in tab.text(".departing")
