import os
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.register_profile("long", settings.get_profile("seeded"), max_examples=5000)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real videos, annotations and known-good outputs."""
    if not os.environ.get("POSVC_DATA"):
        pytest.skip("POSVC_DATA does not name the folder of real data")
    return Path(os.environ["POSVC_DATA"]).resolve()


@pytest.fixture
def decoding_here(monkeypatch):
    """Videos are decoded in this process, where a test's patches apply."""
    from posvc.video import isolation, limits

    @contextmanager
    def isolated(path, function):
        with limits.blame(path):
            yield function

    monkeypatch.setattr(isolation, "isolated", isolated)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not (torch.cuda.is_available() and find_spec("triton")):
            pytest.skip("no CUDA device")
