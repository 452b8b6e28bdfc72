"""Whole stages on the toy dataset."""

import subprocess
import sys
from dataclasses import replace
from unittest import mock

import pytest
import torch
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.util.tensor_util import make_ndarray

from posvc.errors import PosvcError
from posvc.files import to_json
from posvc.models.folder.trained import read_weights
from posvc.settings.families import BUILT_IN
from posvc.store.features import FeatureSet
from posvc.training.loop import Trainer
from posvc.training.objectives import WordLikelihood
from tests.training.toy import ASGN, MODELS, TRAINING, make_toy, scores_of, scratch_of, stages_of

PLAIN = replace(ASGN, guider=False, attention="none")  # needs no POS stage
SELF_CRITICAL = {"max_epochs": 5, "learning_rate": 0.005, "baseline": "samples"}


def same_weights(first, second):
    first, second = read_weights(first), read_weights(second)
    return all(torch.equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize(
    ("name", "pos_part", "epochs"), [("gfn", "pos.", 3), ("asgn", "guider.", 6)]
)
def test_each_stage_improves_on_the_last_and_leaves_the_pos_part_alone(
    toy, tmp_path, name, pos_part, epochs
):
    model = MODELS[name]
    pos = toy.train(tmp_path / "pos", model, "pos")
    xe = toy.train(tmp_path / "xe", model, "xe", pos, max_epochs=epochs, learning_rate=0.015)
    scst = toy.train(tmp_path / "scst", model, "scst", xe, **SELF_CRITICAL)

    assert scores_of(pos)[1] > scores_of(pos)[0]
    assert scores_of(scst)[0] == max(scores_of(xe)) > 100
    rewards = [-point["loss"] for point in stages_of(scst)[-1]["points"][1:]]
    assert rewards[-1] > 1.2 * rewards[0]
    assert [stage["stage"] for stage in stages_of(scst)] == ["pos", "xe", "scst"]
    before, after = read_weights(pos), read_weights(scst)
    kept = {key for key in before if torch.equal(before[key], after[key])}
    assert kept == {key for key in before if key.startswith(pos_part)}


def test_training_stops_when_patience_runs_out_and_keeps_the_best_weights(toy, tmp_path):
    scores, seen = iter([1.0, 3.0, 2.0, 4.0, 4.0, 1.0, 9.0]), []

    def validate(objective):
        seen.append({name: w.clone() for name, w in objective.model.state_dict().items()})
        return next(scores)

    with mock.patch.object(WordLikelihood, "validate", validate):
        folder = toy.train(tmp_path / "xe", PLAIN, "xe", max_epochs=9, patience=2, validate_every=4)
    (stage,) = stages_of(folder)
    assert [point["step"] for point in stage["points"]] == [4, 8, 12, 16, 20, 24]
    assert stage["best_step"] == 16
    torch.testing.assert_close(read_weights(folder), seen[3], atol=0, rtol=0)


def test_patience_in_epochs_stops_a_run_that_validates_seldom(toy, tmp_path):
    with mock.patch.object(WordLikelihood, "validate", side_effect=[1.0, 3.0, 2.0, 3.0, 9.0]):
        folder = toy.train(tmp_path, PLAIN, "xe", max_epochs=9, patience=30, patience_epochs=2)
    assert [point["epoch"] for point in stages_of(folder)[0]["points"]] == [1, 2, 3, 4]


def test_averaging_keeps_the_mean_of_the_last_steps_whatever_validation_says(toy, tmp_path):
    model, step, stepped, validated = replace(MODELS["gfn"], guidance="none"), Trainer.step, [], []

    def copy_of(network):
        return {name: w.clone() for name, w in network.state_dict().items()}

    def record(trainer, *batch):
        loss = step(trainer, *batch)
        stepped.append(copy_of(trainer.model))
        return loss

    def validate(objective):
        validated.append(copy_of(objective.model))
        return -len(validated)

    with mock.patch.object(Trainer, "step", record):
        toy.train(tmp_path / "plain", model, "xe", validate_every=2)
    with mock.patch.object(WordLikelihood, "validate", validate):
        folder = toy.train(tmp_path, model, "xe", validate_every=2, average_last=0.5, patience=1)

    last, kept = stepped[len(stepped) // 2 :], read_weights(folder)
    for name, weight in kept.items():
        each = torch.stack([weights[name] for weights in last])
        torch.testing.assert_close(weight, each.mean(0) if each.is_floating_point() else each[-1])
    torch.testing.assert_close(validated[-1], kept, atol=0, rtol=0)
    assert stages_of(folder)[0]["best_step"] == len(stepped)


def test_random_batches_reach_the_training_loop(toy, tmp_path):
    folders = [toy.train(tmp_path / str(b), PLAIN, "xe", batches=b) for b in ("sorted", "random")]
    assert not same_weights(*folders)


def test_a_run_shorter_than_the_validation_interval_is_validated_at_its_end(toy, tmp_path):
    folder = toy.train(tmp_path / "xe", PLAIN, "xe", validate_every=1000)
    assert [point["epoch"] for point in stages_of(folder)[0]["points"]] == [2]


def test_tensorboard_gets_the_curves_and_the_terminal_a_bar(toy, tmp_path, capsys):
    folder = toy.train(tmp_path / "xe", PLAIN, "xe")
    (events,) = (scratch_of(folder) / "tensorboard").iterdir()
    steps = [
        (event.step, make_ndarray(value.tensor).item())
        for event in LegacyEventFileLoader(str(events)).Load()
        for value in event.summary.value
        if value.tag == "validation/CIDEr"
    ]
    points = stages_of(folder)[0]["points"]
    assert steps == [(point["step"], pytest.approx(point["score"])) for point in points]
    assert "xe: 100%" in capsys.readouterr().err


def test_features_past_the_memory_are_read_again_and_give_the_same_model(toy, tmp_path):
    reads = []
    for memory_mb in (100, 0):
        with mock.patch.object(FeatureSet, "map", autospec=True, side_effect=FeatureSet.map) as spy:
            toy.train(tmp_path / str(memory_mb), PLAIN, "xe", memory_mb=memory_mb)
        reads.append(spy.call_count)
    assert reads[1] > reads[0] == 2 * (36 + 9)
    assert same_weights(tmp_path / "100", tmp_path / "0")


def test_the_seed_decides_the_model(toy, tmp_path):
    folders = [toy.train(tmp_path / str(n), PLAIN, "xe", seed=n // 2) for n in range(3)]
    assert same_weights(folders[0], folders[1])
    assert not same_weights(folders[0], folders[2])


def test_a_loss_that_is_not_finite_names_the_clips_and_leaves_no_model(tmp_path):
    spoilt = make_toy(tmp_path, spoilt=["dog-eating-1"])
    with pytest.raises(PosvcError, match=r"xe loss is nan.*learning_rate.*dog-eating-1"):
        spoilt.train(tmp_path / "xe", PLAIN, "xe")
    assert not (tmp_path / "xe").exists()


def test_clips_without_features_are_left_out_but_a_split_needs_one(toy, tmp_path):
    partial = make_toy(tmp_path / "partial", without=["cat-running-0", "dog-eating-4"])
    assert len(scores_of(partial.train(tmp_path / "xe", PLAIN, "xe"))) == 2
    validation = [clip for clip in FeatureSet(toy.features[0]).clips if clip.endswith("4")]
    with pytest.raises(PosvcError, match="No clip of the val split"):
        make_toy(tmp_path / "empty", without=validation).train(tmp_path / "none", PLAIN, "xe")


AS_A_JOB_TRAINS = """
import json, sys
from pathlib import Path
from posvc.settings.parse import parse
from posvc.settings.training import TrainingSettings
from posvc.training.run import train

toy, output, start = Path(sys.argv[1]), Path(sys.argv[2]), None
family, model, training = json.loads(sys.argv[3])
texts = [toy / f"{name}.json" for name in ("corpus", "tagged", "vocabulary")]
features = [toy / stream / "index.json" for stream in ("noun", "verb")]
for stage in ("pos", "xe", "scst"):
    folder, settings = output / stage, parse(TrainingSettings, training)
    train(stage, family, model, settings, 0, 8, *texts, features, start, folder, folder, "", None)
    start = folder
print(*sys.modules)
"""


@pytest.mark.slow
@pytest.mark.parametrize(("name", "other"), [("gfn", "asgn"), ("asgn", "gfn")])
def test_training_imports_neither_the_compiler_nor_another_familys_code(toy, tmp_path, name, other):
    """Every stage, from JSON, in a process that imports only what a job does."""
    settings = to_json([BUILT_IN[name], MODELS[name], replace(TRAINING, max_epochs=1)])
    command = [sys.executable, "-c", AS_A_JOB_TRAINS, toy.folder, tmp_path, settings]
    modules = set(subprocess.check_output(command, text=True).split())
    assert f"{BUILT_IN[name]}.model" in modules
    assert not modules & {"torch._dynamo", "av", "cv2", "matplotlib", BUILT_IN[other]}
