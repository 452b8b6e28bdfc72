"""`posvc doctor --gpu`, with the CPU as the card. tests/flow has its trial of Triton."""

import os
import subprocess
import sys
import time
import warnings
from dataclasses import asdict
from functools import partial

import pytest
import torch
from typer.testing import CliRunner

from posvc.checks.gpu import backbones, families, flow, report, worker
from posvc.checks.gpu.made_model import MadeModel
from posvc.checks.gpu.trials import Outcome, Setup
from posvc.cli import app
from posvc.errors import Fallback
from posvc.flow import backends, tvl1
from posvc.machine.gpus import Card, Driver
from posvc.settings.families import BUILT_IN
from tests.training.toy import ASGN, GFN, SA_LSTM, TRANSFORMER

SMALL = {model.type: asdict(model) for model in (ASGN, GFN, SA_LSTM, TRANSFORMER)}
SMALL |= {"preset": "light", "steps": {"sequence": 2, "map": 2}, "flow": {"short_side": 24}}
SMALL |= {"search": {"beam": 2, "max_words": 4}, "text": {"max_words": 4}}
BATCH = {"xe": {"batch_size": 4, "captions_per_video": 2}}
SMALL["training"] = dict.fromkeys(BUILT_IN, BATCH)
TINY = Setup("cpu", {"datasets": {"msrvtt": SMALL}}, timing=0, clip_seconds=1, clips=1, words=60)
PASSES = partial(Outcome, "pass", "fine", 1.0)


@pytest.fixture
def without_av_and_snakemake(tmp_path, monkeypatch):
    """In the processes that a test starts."""
    for name in "av", "snakemake":
        (tmp_path / f"{name}.py").write_text("raise ImportError('not installed')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


def test_with_no_card_it_says_so(without_av_and_snakemake, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    ended = subprocess.run([sys.executable, "-m", "posvc.checks.gpu"], capture_output=True)
    assert ended.returncode == 1
    assert ended.stderr.startswith(b"posvc: There is no GPU to try.")


@pytest.mark.slow
def test_every_family_and_backbone_passes_without_av_and_snakemake(
    without_av_and_snakemake, capsys
):
    assert report.report(TINY, report.trials_of(TINY)) == 0
    lines = {line.partition(":")[0].strip() for line in capsys.readouterr().out.splitlines()}
    assert lines >= {"pass  backbone resnet18", "pass  backbone flow_histograms"}
    assert lines >= {f"pass  search {name}" for name in BUILT_IN}
    assert lines >= {f"pass  training {name}" for name in BUILT_IN.keys() - {"retrieval"}}
    assert "skip  training retrieval" in lines


def test_an_error_a_crash_and_a_hang_stop_no_other_trial(monkeypatch):
    trials = {"raises": partial(int, "x"), "crashes": partial(os._exit, 1), "follows": PASSES}
    monkeypatch.setattr(report, "trials_of", lambda _: {("it", k): v for k, v in trials.items()})
    monkeypatch.setattr(report, "gpu_problem", lambda: None)
    monkeypatch.setattr(report, "find_driver", lambda: Driver((13, 0), (Card("H100", (9, 0)),)))
    result = CliRunner().invoke(app, ["doctor", "--gpu"])
    assert result.exit_code == 1
    for line in "FAIL  it raises: ValueError", "it crashes: its process", "pass  it follows":
        assert line in result.output

    monkeypatch.setattr(worker, "ALL_SECONDS", 0.5)
    hurried = worker.Worker()
    assert "did not end" in hurried.run(partial(time.sleep, 600)).text
    assert hurried.run(PASSES).verdict == "FAIL"


def test_a_fast_way_that_was_left_out_fails_its_trial():
    outcome = worker.attempt(lambda: warnings.warn("No graph.", Fallback, 1) or PASSES())
    assert outcome == Outcome("FAIL", "fine\nNo graph.")


@pytest.mark.parametrize(("factor", "verdict"), [(1, "pass"), (0, "FAIL"), (torch.nan, "FAIL")])
def test_flow_fails_by_the_last_pair_of_a_batch(factor, verdict, monkeypatch):
    def solve(frames, backend):
        flows = tvl1(frames, "cpu", threads=1)
        flows[-1] *= factor
        return flows

    monkeypatch.setattr(backends, "GPU_BATCH_PIXELS", 11 * 24 * 32)
    monkeypatch.setattr(flow, "backend_problem", lambda *_, **__: None)
    monkeypatch.setattr(flow, "tvl1", solve)
    assert flow.check_flow(TINY, "opencv-cuda").verdict == verdict


def test_a_fault_in_a_layer_that_starts_as_zeros_fails_a_backbone(monkeypatch):
    load, loaded = backbones.load_backbone, []

    def load_faulty(*arguments):
        loaded.append(backbone := load(*arguments))
        if len(loaded) == 2:
            layers = (m for m in backbone.modules() if isinstance(m, torch.nn.Conv2d))
            zeros = next(layer for layer in layers if not layer.weight.any())
            zeros.register_forward_hook(lambda _, __, output: output.flip(-1))
        return backbone

    monkeypatch.setattr(backbones, "load_backbone", load_faulty)
    recipe = next(each for each in TINY.study().recipes if each.name == "resnet18")
    assert backbones.check_backbone(TINY, recipe).verdict == "FAIL"


@pytest.mark.parametrize("check", [families.check_training, families.check_search])
def test_a_card_that_mixes_up_the_clips_fails_a_family(check, monkeypatch):
    build = MadeModel.build

    def build_faulty(self, device, with_graphs):
        model = build(self, device, with_graphs)
        if with_graphs:
            model.encoder.register_forward_hook(lambda _, __, out: (out[0].flip(0), out[1]))
        return model

    monkeypatch.setattr(MadeModel, "build", build_faulty)
    assert check(TINY, "gfn").verdict == "FAIL"


def test_the_figures_follow_from_the_rates():
    setup = Setup()
    seconds = dict.fromkeys(report.trials_of(setup), 0.025) | {("flow", "triton"): 1 / 2500}
    assert sum(kind == "backbone" for kind, _ in seconds) == 6
    flow_line, features, _, _, msrvtt, _ = report.figures(setup, seconds)
    assert "2,500 pairs/s, with triton" in flow_line
    assert f"{10 / (250 / 2500 + 6 * 0.025):.1f}x real time" in features
    # 42 hours at 25 fps take 0.42 hours of flow. Its 10,000 clips are 15 s long, which costs I3D
    # half as much again. A step of 25 ms is what the budget otherwise assumes.
    assert "0.91 GPU-hours for the videos, and up to 27 for 37 training runs" in msrvtt

    seconds |= {("training", "gfn"): 0.05, ("training", "asgn"): 0.05}
    assert "up to 53 " in list(report.figures(setup, seconds))[4]
    del seconds["training", "asgn"]
    assert "unknown, since asgn" in list(report.figures(setup, seconds))[4]
    del seconds["backbone", "i3d_rgb"]
    assert "no more figures" in list(report.figures(setup, seconds))[-1]
