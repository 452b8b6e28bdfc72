import pytest

from tests.training.toy import make_toy


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    return make_toy(tmp_path_factory.mktemp("toy"))


@pytest.fixture(autouse=True)
def cpu_unless_marked(request, monkeypatch):
    """Most of these tests compare runs bit by bit, which holds on the CPU only."""
    if not request.node.get_closest_marker("gpu"):
        monkeypatch.setattr("torch.cuda.is_available", lambda: False)
