"""A table says "the paper's set-up" only of what ran as the packaged preset has it."""

import json
from dataclasses import replace

import pytest

from posvc.files import to_json
from posvc.metrics.scores import read_scores
from posvc.report.inputs import Entry, TableJob
from posvc.report.published import backbone_names, differences
from posvc.settings.parse import overlay, parse
from tests.report.results import Results, sentences

CLAIM = "The paper's set-up"
ON_MSVD = {"dataset": "msvd", "tables": "gfn-2,asgn-2"}


def msvd(**keys):
    return {"datasets": {"msvd": keys}}


def content(**keys):
    return {"backbones": {"inception_resnet_v2": keys}}


def job_of(results, run):
    return TableJob(
        name="t",
        settings=results.study.tables["gfn-2"],
        dataset="msvd",
        published_on="msvd",
        text=results.text_settings,
        entries=(Entry((run,)),),
        corpus=results.corpus,
        results=results.folder,
    )


def found(folder, config, experiment="gfn-rl"):
    results = Results(folder, sentences(2), overlay(ON_MSVD, config))
    run = results.run(experiment)
    return "; ".join(differences(job_of(results, run), run, 670))


def test_only_the_row_that_ran_as_published_gets_the_claim_and_a_difference(tmp_path):
    config = ON_MSVD | {"experiment_definitions": {"gfn-rl": {"search": {"beam": 1}}}}
    results = Results(tmp_path, sentences(670), config)
    plain, greedy = results.run("gfn"), results.run("gfn-rl")
    published = {"published": {"msvd": [27.1, 88.7, None]}, "misprint": {"msvd": "Bleu_4"}}
    rows = {"gfn": {"label": "Plain"} | published, "gfn-rl": {"label": "RL"} | published}
    settings = {"kind": "scores", "metrics": ["Bleu_4", "CIDEr", "METEOR"], "rows": rows}
    table = results.table(settings, [plain], [greedy], published_on="msvd")
    sources = [line.source for line in table.lines]
    assert sources == ["measured", "published", "difference", "measured", "published"]
    gap = 100 * read_scores(plain.scores).corpus["CIDEr"] - 88.7
    assert [cell.value for cell in table.lines[2].cells] == [None, pytest.approx(gap), None]
    assert (
        table.notes[0]
        == "Unlike the paper, and so not comparable, in RL: search settings (beam 1 instead of 5)."
    )
    assert table.notes[1].startswith(CLAIM) and table.notes[1].endswith("ran in Plain.")
    assert "Plain: pos 40, xe 40; RL: pos 40, xe 40, scst 40. Tagger: stanza" in results.text("md")

    results.table(settings, [plain], [greedy])
    assert CLAIM not in results.text("md")
    assert "in every row: another dataset" in results.text("md")


@pytest.mark.parametrize(
    ("config", "phrase"),
    [
        (content(model="resnet18.a1_in1k"), "resnet18.a1_in1k instead of inception_resnet_v2"),
        (content(type="features", path="f.h5"), "imported features instead of inception_resnet_v2"),
        (content(weights="random"), "random weights in inception_resnet_v2"),
        (content(weights="mine.pt"), "not known to be the published ones"),
        ({"presets": {"paper": {"steps": {"sequence": 8}}}}, "steps 8 instead of 30"),
        ({"presets": {"paper": {"gfn": {"hidden_size": 64}}}}, "hidden_size 64 instead of 512"),
        (msvd(grid=2), "grid 2 instead of 7"),
        (msvd(flow={"median": True}), "i3d_flow settings (flow.median True instead of False)"),
        (msvd(frames={"still_short_side": 128}), "frames.short_side 128 instead of 360"),
        (msvd(text={"tagger": {"type": "textblob"}}), "the tagger textblob instead of stanza"),
        (
            msvd(text={"min_count": 3, "max_words": 9}),
            "max_words 9 instead of 28, min_count 3 instead of 1",
        ),
        (msvd(training={"gfn": {"pos": {"max_epochs": 1}}}), "pos.max_epochs 1 instead"),
        (
            {"experiment_definitions": {"gfn-rl": {"scst": False}}},
            "pos + xe instead of pos + xe + scst",
        ),
        ({"experiment_definitions": {"gfn-rl": {"members": 2}}}, "an ensemble of 2 instead of 1"),
        (
            {"experiment_definitions": {"gfn-rl": {"like": "asgn"}}},
            "the family asgn instead of gfn",
        ),
        ({"preset": "light"}, "flow_histograms instead of i3d_flow"),
    ],
)
def test_each_change_is_named(tmp_path, config, phrase):
    assert phrase in found(tmp_path, config)


def test_another_layer_of_the_same_network_is_named(tmp_path):
    config = {"backbones": {"c3d_conv5b": {"layer": "fc6"}}}
    assert found(tmp_path, config, "asgn-ensemble") == "the backbone c3d fc6 instead of c3d_conv5b"


def test_hardware_names_and_a_verified_copy_of_the_weights_change_nothing(tmp_path):
    checksum = "git:ef0e7c282a102f76b14b52643574b80acba4e475"
    copy = {"type": "i3d", "input": "flow", "weights": "flow.pt", "checksum": checksum}
    keys = msvd(streams={"motion": "mine"}, precision="float16", flow={"backend": "triton"})
    assert found(tmp_path, keys | {"backbones": {"mine": copy}}) == ""
    assert found(tmp_path, {}, "asgn-ensemble") == ""


def test_an_addition_of_ours_is_never_the_papers(tmp_path):
    assert "posvc adds" in found(tmp_path, {"experiments": "gfn-control"}, "gfn-control")
    added = found(tmp_path, {"experiments": "sa-lstm", "preset": "light"}, "sa-lstm")
    assert added == "a model whose settings neither paper gives"


def test_clips_that_were_left_out_are_counted(tmp_path):
    results = Results(tmp_path, sentences(2), ON_MSVD)
    results.seen = {"train": 1199, "val": 100}
    run = results.run("gfn")
    job = job_of(results, run)
    assert differences(job, run, 669) == [
        "1,199 training and 100 validation clips instead of 1,200 and 100",
        "669 test clips instead of 670",
    ]
    assert "the val split instead of the test split" in differences(
        job, replace(run, split="val"), 670
    )
    assert parse(TableJob, json.loads(to_json(job))) == job


def test_a_model_of_the_first_release_is_not_vouched_for(tmp_path):
    results = Results(tmp_path, sentences(2), ON_MSVD)
    run = results.run("gfn")
    path = run.models[0] / "history.json"
    history = json.loads(path.read_text())
    for stage in history["stages"]:
        del stage["clips"], stage["training"]
    path.write_text(json.dumps(history))
    assert [phrase[:9] for phrase in differences(job_of(results, run), run, 670)] == [
        "no record"
    ] * 2


def test_a_redefined_name_does_not_pass_for_the_network(tmp_path):
    results = Results(tmp_path, sentences(2), ON_MSVD | content(model="resnet18.a1_in1k"))
    names = "inception_resnet_v2 (redefined as resnet18.a1_in1k) + i3d_flow"
    assert backbone_names(results.run("gfn")) == names
