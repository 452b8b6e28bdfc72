import os
import tempfile
from contextlib import ExitStack

import pytest

from posvc.machine.gpu_sharing import gpu_places, own_gpu


@pytest.fixture
def cards(tmp_path, monkeypatch):
    """Two cards, of which nvidia-smi says these lines."""

    def pretend(*lines):
        (tmp_path / "nvidia-smi").write_text(
            "#!/bin/sh\n" + "".join(f"echo '{n}'\n" for n in lines)
        )
        (tmp_path / "nvidia-smi").chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,7")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return pretend


@pytest.mark.parametrize(
    ("lines", "jobs"),
    [
        (["81559, Default, Disabled"], 4),
        (["81559, Default, Disabled", "40960, Default, Disabled"], 2),
        (["11264, Default, [N/A]"], 1),
        (["81559, Exclusive_Process, Disabled"], 1),
        (["81559, Default, Enabled"], 1),
        (["[N/A], Default, [N/A]"], 1),
        ([], 1),
    ],
)
def test_auto_shares_a_card_as_far_as_it_has_room(cards, lines, jobs):
    cards(*lines)
    assert len(gpu_places("auto")) == 2 * jobs
    assert len(gpu_places(3)) == 6


def test_jobs_spread_over_the_cards_before_they_share_one(cards):
    taken = []
    with ExitStack() as running:
        for _ in range(4):
            os.environ["CUDA_VISIBLE_DEVICES"] = "4,7"
            running.enter_context(own_gpu(2))
            taken.append(os.environ["CUDA_VISIBLE_DEVICES"])
    assert taken == ["4", "7", "4", "7"]
