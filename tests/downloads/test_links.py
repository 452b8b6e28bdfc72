import hashlib
from importlib import import_module
from unittest import mock

import pytest
import timm
from safetensors.torch import save

from posvc.backbones.load import load_backbone
from posvc.backbones.weights import fetch, weights_problem
from posvc.downloads.checksums import LARGE_FILE_BYTES, file_checksum
from posvc.downloads.links import Download, home
from posvc.errors import PosvcError
from posvc.settings.backbones import BackboneSettings
from tests.downloads.server import serving

CONTENT = b"hello world\n"
SHA256 = f"sha256:{hashlib.sha256(CONTENT).hexdigest()[:8]}"
GIT_BLOB = "git:3b18e512dba79e4c8300dd08aeb37f8e728b8dad"  # from `git hash-object`


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("POSVC_HOME", str(tmp_path / "home"))
    with serving(monkeypatch, {"model.pt": CONTENT}) as server:
        yield server


@pytest.fixture
def url(server):
    return f"{server.url}/model.pt"


@pytest.mark.parametrize("checksum", [SHA256, GIT_BLOB, None])
def test_a_file_is_downloaded_once(server, url, checksum):
    for _ in range(2):
        assert Download(url, checksum).fetch().read_bytes() == CONTENT
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "fault, checksum, reason",
    [
        ("absent", None, "404"),
        ("replaced", SHA256, f"not {SHA256}"),
        ("replaced", GIT_BLOB, f"not {GIT_BLOB}"),
    ],
)
def test_a_failed_download_leaves_nothing_and_its_advice_works(
    server, url, fault, checksum, reason
):
    server.files = {} if fault == "absent" else {"model.pt": b"<html>Please log in</html>"}
    download = Download(url, checksum)
    with pytest.raises(PosvcError, match=reason) as refusal:
        download.fetch()
    assert f"Get {url} on any machine and save it as {download.path}." in str(refusal.value)
    assert not [path for path in home().rglob("*") if path.is_file() and path.read_bytes()]

    download.path.write_bytes(CONTENT)
    assert download.fetch() == download.path
    assert len(server.requests) == 1


def test_a_wrong_file_put_in_place_is_refused_and_kept(url):
    download = Download(url, SHA256)
    download.fetch().write_text("something else")
    with pytest.raises(PosvcError, match=r"model.pt has the checksum .* Delete it"):
        download.fetch()
    assert download.path.read_text() == "something else"


def test_files_of_one_name_from_two_addresses_are_kept_apart(server, url):
    assert Download(url).fetch().read_bytes() == CONTENT
    server.files["model.pt"] = b"other"
    assert Download(f"{server.url}/other/model.pt").fetch().read_text() == "other"


def test_only_fetch_uses_the_network(server):
    model = "test_resnet.r160_in1k"
    server.files["w.safetensors"] = save(timm.create_model(model).state_dict())
    settings = BackboneSettings("timm", model, weights=f"{server.url}/w.safetensors")
    assert "not been downloaded" in weights_problem(settings)
    with pytest.raises(PosvcError, match="not been downloaded"):
        load_backbone(settings, "float32")
    assert server.requests == []

    fetch(settings)
    assert weights_problem(settings) is None
    checksum = hashlib.sha256(server.files["w.safetensors"]).hexdigest()
    assert load_backbone(settings, "float32").weights_name == f"{model} (sha256:{checksum[:12]})"
    assert len(server.requests) == 1


def test_a_local_path_must_exist_and_fit_its_checksum(tmp_path):
    path = tmp_path / "c3d.pickle"
    settings = BackboneSettings("c3d", layer="fc6", weights=str(path), checksum=SHA256)
    assert f"There is no file {path}" in weights_problem(settings)
    path.write_text("wrong")
    assert f"not {SHA256}" in weights_problem(settings)
    path.write_bytes(CONTENT)
    assert weights_problem(settings) is None


@pytest.mark.parametrize(
    "keys, ending, checksum",
    [
        ({"type": "i3d", "input": "video"}, "/rgb_imagenet.pt", "git:73a4fd1d"),
        ({"type": "i3d", "input": "flow"}, "/flow_imagenet.pt", "git:ef0e7c28"),
        ({"type": "c3d", "layer": "fc6"}, "-dcc47ddc.pth", "sha256:dcc47ddc"),
        (
            {"type": "torchvision", "model": "r3d_18", "window": 16, "stride": 2},
            "/r3d_18-b3b3357e.pth",
            "sha256:b3b3357e",
        ),
    ],
)
def test_published_weights_come_with_their_checksums(keys, ending, checksum):
    settings = BackboneSettings(**keys)
    download = import_module(settings.module).published_weights(settings)
    assert download.url.endswith(ending) and download.checksum.startswith(checksum)


def test_weights_that_the_user_may_not_read_are_not_called_damaged(tmp_path, monkeypatch):
    def refuse(path, *_):
        raise PermissionError(13, "Permission denied", str(path))

    (tmp_path / "w.pt").touch()
    monkeypatch.setattr(type(tmp_path), "open", refuse)  # file modes would not stop root
    problem = weights_problem(BackboneSettings("c3d", layer="fc6", weights=str(tmp_path / "w.pt")))
    assert f"You may not use {tmp_path / 'w.pt'}" in problem


def test_a_large_files_checksum_is_remembered_until_it_changes(tmp_path):
    path = tmp_path / "weights"
    for content in bytes(LARGE_FILE_BYTES), b"x" * LARGE_FILE_BYTES:
        path.write_bytes(content)
        expected = f"sha256:{hashlib.sha256(content).hexdigest()}"
        assert file_checksum(path) == expected
        with mock.patch("hashlib.file_digest", side_effect=AssertionError("read again")):
            assert file_checksum(path) == expected
