import errno
import signal
import subprocess
import sys
from dataclasses import replace
from unittest import mock

import pytest
import torch

from posvc.errors import Damaged, PosvcError
from posvc.models.folder.trained import read_weights
from posvc.settings.training import ScheduledSampling
from posvc.training import checkpoint
from posvc.training.loop import Trainer
from tests.training.toy import ASGN, MODELS, Killed, kill_at, scratch_of, stages_of

# Everything that has state. An epoch has 7 steps.
BUSY = {
    "validate_every": 3,
    "decay": "linear",
    "scheduled_sampling": ScheduledSampling(0, 1, 0.3, 1.0),
}


@pytest.fixture(autouse=True)
def checkpoint_after_every_step(monkeypatch):
    monkeypatch.setattr(checkpoint.Checkpoint, "due", True)


def assert_same_run(found, expected):
    torch.testing.assert_close(read_weights(found), read_weights(expected), atol=0, rtol=0)
    assert stages_of(found)[-1]["points"] == stages_of(expected)[-1]["points"]


def killed_run(toy, folder, **changes):
    with pytest.raises(Killed), kill_at(Trainer, "step", call=5):
        toy.train(folder, ASGN, "pos", **changes)
    return scratch_of(folder) / "checkpoint.safetensors"


@pytest.mark.parametrize("name", MODELS)
def test_every_stage_resumes_to_the_weights_of_an_unbroken_run(toy, tmp_path, name):
    start = None
    for stage in ("pos", "xe", "scst"):
        unbroken = toy.train(tmp_path / stage, MODELS[name], stage, start, **BUSY)
        folder = tmp_path / f"{stage}-killed"
        # In mid-epoch, then between epochs, then just after a validation.
        for call in (3, 6, 3):
            with pytest.raises(Killed), kill_at(Trainer, "step", call):
                toy.train(folder, MODELS[name], stage, start, **BUSY)
        with kill_at(Trainer, "step", call=9):  # A run from the start would get this far.
            toy.train(folder, MODELS[name], stage, start, **BUSY)
        assert_same_run(folder, unbroken)
        assert [path.name for path in scratch_of(folder).iterdir()] == ["tensorboard"]
        assert len(list((scratch_of(folder) / "tensorboard").iterdir())) == 1
        start = unbroken


def test_a_run_with_every_modern_setting_resumes_inside_its_averaged_steps(toy, tmp_path):
    options = {"shortcuts": True, "gate_dropout": 0.1, "state_dropout": 0.1, "guidance": "none"}
    model = replace(MODELS["gfn"], embedding_size=24, tied_embeddings=True, **options)
    changes = {"batches": "random", "warm_up": 0.5, "label_smoothing": 0.1, **BUSY}
    changes |= {"average_last": 0.6}
    for call in (5, 5):
        with pytest.raises(Killed), kill_at(Trainer, "step", call):
            toy.train(tmp_path / "killed", model, "xe", **changes)
    with kill_at(Trainer, "step", call=9):
        toy.train(tmp_path / "killed", model, "xe", **changes)
    assert_same_run(tmp_path / "killed", toy.train(tmp_path / "whole", model, "xe", **changes))


def test_a_checkpoint_under_another_key_is_not_resumed(toy, tmp_path):
    assert killed_run(toy, tmp_path / "changed", key="old", learning_rate=0.5).exists()
    changed = toy.train(tmp_path / "changed", ASGN, "pos", key="new")
    assert_same_run(changed, toy.train(tmp_path / "fresh", ASGN, "pos"))


def test_a_truncated_checkpoint_is_named_and_not_passed_over(toy, tmp_path):
    path = killed_run(toy, tmp_path / "pos")
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(Damaged, match=r"checkpoint\.safetensors is damaged") as raised:
        toy.train(tmp_path / "pos", ASGN, "pos")
    assert raised.value.path == path


def test_a_full_disk_keeps_the_last_checkpoint(toy, tmp_path):
    path = killed_run(toy, tmp_path / "pos")
    whole = path.read_bytes()

    def fill_the_disk(tensors, scratch, metadata):
        scratch.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with (
        mock.patch.object(checkpoint, "save_file", fill_the_disk),
        pytest.raises(PosvcError, match="disk is full"),
    ):
        toy.train(tmp_path / "pos", ASGN, "pos")
    assert path.read_bytes() == whole
    resumed = toy.train(tmp_path / "pos", ASGN, "pos")
    assert_same_run(resumed, toy.train(tmp_path / "fresh", ASGN, "pos"))


DIES_WHILE_SAVING = """
import os, signal, sys
from pathlib import Path
from posvc.training import checkpoint
from tests.training.toy import ASGN, Toy

save_file, saves = checkpoint.save_file, []

def save_or_die(tensors, scratch, metadata):
    saves.append(scratch)
    if len(saves) == 10:
        scratch.write_bytes(b"half")
        os.kill(os.getpid(), signal.SIGKILL)
    save_file(tensors, scratch, metadata)

checkpoint.save_file, checkpoint.Checkpoint.due = save_or_die, True
Toy(Path(sys.argv[1])).train(Path(sys.argv[2]), ASGN, "pos")
"""


@pytest.mark.slow
def test_a_process_killed_while_saving_resumes_from_the_checkpoint_before(toy, tmp_path):
    folder = tmp_path / "pos"
    process = subprocess.run([sys.executable, "-c", DIES_WHILE_SAVING, toy.folder, folder])
    assert process.returncode == -signal.SIGKILL
    with kill_at(Trainer, "step", call=9):
        toy.train(folder, ASGN, "pos")
    assert_same_run(folder, toy.train(tmp_path / "fresh", ASGN, "pos"))
    assert [path.name for path in scratch_of(folder).iterdir()] == ["tensorboard"]
