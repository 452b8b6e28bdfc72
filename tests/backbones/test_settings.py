from pathlib import Path

import pytest

from posvc import backbones
from posvc.errors import PosvcError
from posvc.settings.backbones import _TYPES, BackboneSettings
from posvc.settings.parse import parse


@pytest.mark.parametrize(
    "keys, reason",
    [
        ({"type": "timm"}, "needs model"),
        ({"type": "torchvision", "model": "r3d_18"}, "needs window, stride"),
        ({"type": "flow_histograms", "weights": "random"}, "takes no weights"),
        ({"type": "i3d", "input": "stills"}, "video or flow"),
        ({"type": "custom", "model": "mine.Net", "input": "flow"}, "module:Class"),
        ({"type": "c3d", "layer": "fc6", "weights": "w.pt", "checksum": "md5:0"}, "sha256:HEX"),
        ({"type": "c3d", "layer": "fc6", "checksum": "sha256:01234567"}, "goes with weights"),
    ],
)
def test_keys_must_suit_the_type(keys, reason):
    with pytest.raises(PosvcError, match=f"backbones.mine.*{reason}"):
        parse(BackboneSettings, keys, "backbones.mine")


@pytest.mark.parametrize(
    "keys, inputs",
    [
        ({"type": "timm", "model": "resnet18"}, "stills"),
        ({"type": "c3d", "layer": "conv5b"}, "stills"),
        ({"type": "c3d", "layer": "fc6"}, "video"),
        ({"type": "i3d", "input": "flow"}, "flow"),
        ({"type": "flow_histograms"}, "flow"),
        ({"type": "features", "path": "mine.h5"}, "features"),
    ],
)
def test_each_backbone_says_what_it_reads(keys, inputs):
    assert parse(BackboneSettings, keys).inputs == inputs


def test_local_files_are_the_users_weights_and_code(tmp_path):
    (tmp_path / "config.json").touch()
    folder = BackboneSettings("transformers", "mine", weights=str(tmp_path))
    custom = BackboneSettings("custom", "net.py:Net", weights="w.pt", input="flow")
    assert folder.local_files == (tmp_path / "config.json",)
    assert custom.local_files == (Path("w.pt"), Path("net.py"))
    for weights in (None, "random", "https://example.org/w.pt"):
        assert BackboneSettings("timm", "resnet18", weights=weights).local_files == ()


def test_no_module_reaches_a_types_module_but_through_the_table():
    own = {each.module for name, each in _TYPES.items() if name != "features"}
    for source in Path(backbones.__file__).parent.rglob("*.py"):
        module = ".".join(("posvc.backbones", source.relative_to(backbones.__path__[0]).parts[0]))
        others = own - {module.removesuffix(".py")}
        assert not [other for other in others if other in source.read_text()], source
