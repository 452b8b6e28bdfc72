from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from urllib.request import urlopen

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posvc.files import write_versioned
from posvc.models.family import Signal
from posvc.models.folder.history import read_history
from posvc.report.curves import Axis, charts
from tests.report.pages import ASGN_TRACE, Page, make_report, report_of
from tests.report.results import AWKWARD, Results


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    return Page(make_report(tmp_path_factory.mktemp("report")).read_text(encoding="utf-8"))


def test_text_stays_text(page):
    for start in ("label ", "note ", "</pre>"):
        assert start + AWKWARD[0] in page.text
    assert page.values("type", "script") == ["text/plain", "module"]


def test_every_link_stays_in_the_page(page):
    anchors = {f"#{name}" for name in page.values("id")}
    links = {href.split("?")[0] for href in page.values("href") if not href.startswith("data:")}
    assert links <= anchors


def test_the_page_says_when_and_by_what_it_was_made(page):
    (made,) = map(datetime.fromisoformat, page.values("datetime"))
    assert timedelta(0) <= datetime.now(UTC) - made < timedelta(hours=1)
    assert f"{made:%Y-%m-%d at %H:%M} UTC by posvc {version('posvc')}" in page.text


def test_an_experiment_goes_by_its_own_name_in_a_table_that_labels_it(page):
    assert f"gfn label {AWKWARD[0]}" in page.text
    assert f"asgn minus gfn ASGN minus label {AWKWARD[0]}" in page.text
    assert "#compare?a=asgn&b=gfn" in page.values("href")


def test_a_table_leaves_the_page_as_its_own_files_have_it(tmp_path):
    page = Page(make_report(tmp_path).read_text("utf-8"))
    saved = {found["download"]: found["href"] for _, found in page.elements if "download" in found}
    for name in ("t.tex", "t.md", "t.csv"):
        assert urlopen(saved[name]).read() == (tmp_path / "tables" / name).read_bytes()


def test_per_word_pictures_show_the_traces(page):
    attention = [1, 0.5, 0, 0.25, 0.25, 0.5]  # of the largest, without the padded step
    probabilities, activations, gate = [0.9, 0.3, 0.1, 0.7], [1, 0, 0.25, 0.5], [0.25, 0.75]
    regions = [0.5, 1, 0.5, 0]
    assert page.shades == attention + probabilities + activations + gate + regions
    assert "Attention over time 0 0.8 " in page.text
    assert "Module activations 0 4 " in page.text


def test_each_words_real_tag_is_named_and_its_cells_are_outlined(page):
    cells = [found for tag, found in page.elements if tag == "td"]
    outlined = [cell["title"] for cell in cells if "real" in cell.get("class", "")]
    assert outlined == ["0.100", "0.700", "1.000", "2.000"]
    assert f"a {AWKWARD[2]} model DET NOUN real NOUN NOUN 0.25 0.75" in page.text


def test_regions_are_drawn_as_a_map_for_each_word(tmp_path):
    trace = ASGN_TRACE | {"signals": ASGN_TRACE["signals"][-1:]}
    trace["attention"] = [[0.4, 0.3, 0.2, 0.1], [0, 0, 0, 0.2]]
    page = Page(make_report(tmp_path, first_trace=trace).read_text("utf-8"))
    assert page.shades[:8] == [1, 0.75, 0.5, 0.25, 0, 0, 0, 0.5]
    assert page.values("style").count("--side:2") == 2


def test_diagnostics_are_averaged_over_seeds_and_shown_where_there_are_any(tmp_path, page):
    def diagnosed(name, seed, **values):
        run = results.run(name, seed=seed)
        *earlier, last = read_history(run.models[0])
        found = [{"title": t, "value": v, "about": AWKWARD[0]} for t, v in values.items()]
        stages = [*earlier, last | {"diagnostics": found}]
        write_versioned(run.models[0] / "history.json", "history", 1, {"stages": stages})
        return run

    results = Results(tmp_path)
    runs = [diagnosed("a", 0, Gap=0.2), diagnosed("a", 1, Gap=0.4), diagnosed("b", 0, Peak=0.5)]
    results.table({"kind": "scores", "metrics": ["CIDEr"], "rows": {"b": {"label": "B"}}}, runs[2:])
    text = Page(report_of(results, runs).read_text("utf-8")).text
    assert f"Gap Peak a 0.300 ± 0.141 n/a b n/a 0.500 Gap; Peak: {AWKWARD[0]}" in text
    assert "Diagnostics" not in page.text


def test_a_users_family_brings_its_own_pictures_and_departures(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from posvc.models.family import Family, ModelSettings\n"
        "FAMILY = Family(title='My <net>', settings=ModelSettings, reads='map', build=print,\n"
        "                departures=('No `<b>` here.',))\n"
    )
    signal = asdict(Signal("doubt", "Doubt", "How unsure.", over="word", top=2))
    trace = {"words": ["a", "b"], "tags": [], "tag_names": []}
    trace |= {"signals": [signal], "doubt": [1.0, 0.5]}
    report = make_report(tmp_path, first_trace=trace, families=(str(tmp_path / "mine.py"),))
    page = Page(report.read_text("utf-8"))
    assert page.shades[:2] == [0.5, 0.25]
    assert "Doubt 0 2 How unsure." in page.text
    assert "My <net> No <b> here. Every model" in page.text
    assert "fusion layer" not in page.text, "GFN's departures, though config did not name it"


def test_curves_follow_the_history_and_mark_the_kept_weights(page):
    loss, score = page.values("points")[:2]
    assert loss.split() == ["50.0,0.0", "100.0,50.0", "200.0,100.0"]
    assert score.split() == ["0.0,100.0", "50.0,50.0", "100.0,0.0", "200.0,25.0"]
    assert page.values("cx")[:2] == ["100.0", "100.0"]


def test_experiments_share_their_axes_and_a_shared_stage_is_drawn_once(results):
    plain, tuned, other = (results.run(name) for name in ("plain", "tuned", "other"))
    pos, xe = read_history(plain.models[0])
    doubled = xe | {"points": [point | {"score": 2 * point["score"]} for point in xe["points"]]}
    for run, stages in (tuned, [pos, xe, xe | {"stage": "scst"}]), (other, [doubled]):
        write_versioned(run.models[0] / "history.json", "history", 1, {"stages": stages})
    found = charts({run.experiment: [run] for run in (other, plain, tuned)})[1::2]
    assert [chart.experiments for chart in found] == [["plain"], ["other", "plain"], ["tuned"]]
    assert [curve.kept for curve in found[1].curves] == [[(100, 0)], [(100, 50)]]


def test_a_zero_shot_model_is_one_dot_beside_the_others_curves(results):
    tuned, zero = results.run("tuned"), results.run("zero")
    stage = read_history(zero.models[0])[-1]
    stages = [stage | {"points": stage["points"][:1], "best_step": 0}]
    write_versioned(zero.models[0] / "history.json", "history", 1, {"stages": stages})
    loss, score = charts({"tuned": [tuned], "zero": [zero]})[2:]
    assert (loss.experiments, score.curves[1].kept) == (["tuned"], [(0, 100)])


def test_times_are_summed_over_the_files_that_exist(page):
    assert "flow 3 of 4 1,500 MB 2.0 min train 0 of 1 n/a n/a" in page.text


def test_provenance_names_what_ran(page):
    settings = dict(page.data["experiments"][0]["settings"])
    assert settings["stream 1.weights"] == "resnet18.a1_in1k (sha256:0123456789ab)"
    assert (settings["model.hidden_size"], settings["origin"]) == ("96", "trained here, on cpu")
    assert "a careful tagger" in page.text
    assert f"numpy {version('numpy')}" in page.text


@given(st.lists(st.floats(-1000, 1000).map(lambda value: round(value, 5)), min_size=1))
def test_axes_hold_their_values_and_label_their_ticks(values):
    axis = Axis.around(values)
    assert all(0 <= axis.share(value) <= 1 for value in values)
    shares, labels = zip(*axis.ticks, strict=True)
    assert 2 <= len(shares) <= 6
    assert np.allclose([axis.share(float(label)) for label in labels], shares, atol=0.01)
