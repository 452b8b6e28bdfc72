from dataclasses import replace

import pytest

from tests.training.toy import ASGN, MODELS, make_toy


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    return make_toy(tmp_path_factory.mktemp("toy"), without=["fox-sleeping-5"])


@pytest.fixture(scope="session")
def trained(toy):
    """Model folders, by name. `plain` is an untaught ASGN with no guider."""
    plain = replace(ASGN, guider=False, attention="none")
    folders = {"plain": toy.train(toy.folder / "plain", plain, "xe", max_epochs=1)}
    for name, model in MODELS.items():
        pos = folders[f"{name}-pos"] = toy.train(toy.folder / f"{name}-pos", model, "pos")
        folders[name] = toy.train(toy.folder / name, model, "xe", pos, max_epochs=14)
    return folders
