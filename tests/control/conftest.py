from dataclasses import replace

import pytest

from tests.training.toy import GFN, make_toy


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    return make_toy(tmp_path_factory.mktemp("control"))


@pytest.fixture(scope="session")
def folders(toy):
    """By guidance: the paper's GFN and the one trained to obey, from one POS stage."""
    pos = toy.train(toy.folder / "pos", GFN, "pos", max_epochs=25, validate_every=1000)
    return {
        guidance: toy.train(
            toy.folder / guidance,
            replace(GFN, guidance=guidance),
            "xe",
            pos,
            max_epochs=25,
            validate_every=1000,
        )
        for guidance in ("predicted", "control")
    }
