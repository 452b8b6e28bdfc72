import pytest

from posvc.datasets.fetch import plan_fetch
from posvc.downloads.links import home
from posvc.errors import PosvcError
from posvc.files import expand_home
from posvc.settings.backbones import BackboneSettings
from posvc.settings.corpus import TaggerSettings
from posvc.settings.load import load_config

NOWHERE = "~nosuchuser/net.py"
USES = {
    "weights": lambda: BackboneSettings("i3d", input="flow", weights=NOWHERE).local_files,
    "backbone": lambda: BackboneSettings("custom", f"{NOWHERE}:Net", input="flow").local_files,
    "tagger": lambda: TaggerSettings("spacy", NOWHERE).local_path,
    "family": lambda: load_config({"families": {"mine": NOWHERE}}).family_codes,
    "fetch": lambda: plan_fetch("msvd", expand_home("absent"), NOWHERE, None),
    "POSVC_HOME": home,
}


@pytest.mark.parametrize("use", USES)
def test_the_home_of_an_unknown_user_is_named(use, monkeypatch):
    monkeypatch.setenv("POSVC_HOME", NOWHERE)
    with pytest.raises(PosvcError, match="home of ~nosuchuser, and this machine has no such user"):
        USES[use]()


def test_ones_own_home_is_expanded(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert expand_home("~/net.py") == tmp_path / "net.py"
