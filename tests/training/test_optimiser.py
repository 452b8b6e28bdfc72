import copy
from dataclasses import replace

import pytest
import torch

from posvc.settings.training import Decay, ScheduledSampling
from posvc.training.optimiser import Optimiser
from posvc.training.schedule import learning_rate, sampling_share
from tests.training.toy import TRAINING


def adam_w(network):
    groups = [{"params": [network.weight]}, {"params": [network.bias], "weight_decay": 0}]
    return torch.optim.AdamW(groups, 0.1, weight_decay=0.3)


@pytest.mark.parametrize(
    ("changes", "reference"),
    [
        ({}, lambda network: torch.optim.Adam(network.parameters(), 0.1)),
        ({"clip_gradient": 0.1}, lambda network: torch.optim.Adam(network.parameters(), 0.1)),
        ({"optimizer": "adadelta"}, lambda n: torch.optim.Adadelta(n.parameters(), 0.1)),
        ({"weight_decay": 0.3}, adam_w),
    ],
)
def test_updates_equal_those_of_pytorchs_classes(changes, reference):
    torch.manual_seed(0)
    ours = torch.nn.Linear(3, 2)
    theirs = copy.deepcopy(ours)
    optimiser, expected = (
        Optimiser(ours.parameters(), replace(TRAINING, **changes)),
        reference(theirs),
    )
    for inputs in torch.randn(6, 4, 3):
        for network in (ours, theirs):
            network(inputs).square().sum().backward()
        if "clip_gradient" in changes:
            for weight in theirs.parameters():
                weight.grad.clamp_(-0.1, 0.1)
        optimiser.step(0.1)
        expected.step()
        expected.zero_grad()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_the_schedules_of_gfns_scripts():
    halving = replace(TRAINING, learning_rate=8.0, decay=Decay(after=3, every=4, factor=0.5))
    assert [learning_rate(halving, e) for e in (0, 6.9, 7, 10.9, 11, 15)] == [8, 8, 4, 4, 2, 1]
    sampling = ScheduledSampling(after=3, every=5, increase=0.05, limit=0.25)
    rising = replace(halving, scheduled_sampling=sampling)
    assert [sampling_share(rising, epoch) for epoch in (0, 7, 8, 13, 59)] == [0, 0, 0.05, 0.1, 0.25]


def test_linear_decay_reaches_zero_with_the_last_epoch():
    linear = replace(TRAINING, learning_rate=8.0, decay="linear", max_epochs=4)
    assert [learning_rate(linear, epoch) for epoch in (0, 0.5, 4)] == [8, 7, 0]


@pytest.mark.parametrize(
    "changes", [{"captions_per_video": 31}, {"baseline": "samples", "captions_per_video": 1}]
)
def test_impossible_batches_are_refused(changes):
    with pytest.raises(ValueError, match="captions_per_video"):
        replace(TRAINING, **changes)


def test_warm_up_rises_from_zero_to_meet_the_decay():
    warm = replace(TRAINING, learning_rate=8.0, warm_up=0.5, max_epochs=4)
    assert [learning_rate(warm, epoch) for epoch in (0, 0.25, 0.5, 3)] == [0, 4, 8, 8]
    falling = replace(warm, decay="linear")
    assert [learning_rate(falling, epoch) for epoch in (0.25, 0.5, 3)] == [3.75, 7, 2]
