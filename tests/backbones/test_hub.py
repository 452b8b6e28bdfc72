"""The hub's own client against a hub on loopback, in every layout that its cache can have."""

import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import urlsplit

import huggingface_hub
import pytest
from huggingface_hub import constants, file_download, hf_api, hf_hub_download

from posvc.backbones.hub import HubFile
from posvc.backbones.load import load_backbone
from posvc.backbones.weights import fetch, weights_problem
from posvc.errors import PosvcError
from posvc.settings.backbones import BackboneSettings

REPOSITORY, NAME = "timm/resnet18.a1_in1k", "model.safetensors"
RESNET = BackboneSettings("timm", "resnet18.a1_in1k")
CONTENT = b"some weights"


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.answer()

    def do_GET(self):
        self.wfile.write(self.answer())

    def answer(self):
        hub, path = self.server.hub, urlsplit(self.path).path
        hub.requests.append(path)
        headers = {"X-Repo-Commit": "c" * 40}
        body = hub.files.get(path.rpartition("/")[2]) if "/resolve/" in path else None
        if "/tree/" in path:
            entries = [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in hub.files]
            body = json.dumps(entries).encode()
        elif body is None:
            headers["X-Error-Code"] = "EntryNotFound"
        elif path.endswith(".json"):
            headers["ETag"] = hashlib.sha1(b"blob %d\0%s" % (len(body), body)).hexdigest()
        else:
            headers["X-Linked-Etag"] = hashlib.sha256(body).hexdigest()
            headers["X-Xet-Hash"] = hashlib.sha3_256(body).hexdigest()
            headers["X-Xet-Refresh-Route"] = f"{hub.url}/token"
        self.send_response(200 if body else 404)
        for name, value in (headers | {"Content-Length": len(body or b"")}).items():
            self.send_header(name, value)
        self.end_headers()
        return body or b""

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Only the transfer of Xet's chunks is a stand-in. The client lays out the cache itself."""

    def move_to(home):
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(home / "hub"))
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(home / "assets"))

    def xet_get(*, incomplete_path, displayed_filename, **_):
        incomplete_path.write_bytes(state.files[displayed_filename])

    state = SimpleNamespace(files={NAME: CONTENT}, requests=[], home=tmp_path / "home")
    state.move_to = move_to
    move_to(state.home)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.hub, state.url = state, f"http://127.0.0.1:{server.server_port}"
        template = state.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", state.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(hf_api.api, "endpoint", state.url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(file_download, "xet_get", xet_get)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield state
        server.shutdown()


@pytest.fixture(params=["xet", "classic", "no links"])
def layout(request, hub, monkeypatch):
    if request.param == "xet" and not hasattr(constants, "HF_HUB_DISABLE_SHARED_BLOBS"):
        pytest.skip(f"huggingface_hub {huggingface_hub.__version__} shares no blobs")
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", request.param == "classic")
    if request.param == "no links":
        monkeypatch.setattr(file_download, "are_symlinks_supported", lambda *_, **__: False)
    return request.param


def cached(name=NAME, repository=REPOSITORY):
    return HubFile(repository, (name,)).cached


def flip_a_bit(path):
    content = path.read_bytes()
    path.chmod(0o644)  # a shared blob is read-only
    path.write_bytes(bytes([content[0] ^ 1]) + content[1:])


def test_good_weights_pass_and_a_flipped_bit_is_refused_with_no_network(hub, layout):
    fetch(RESNET)
    assert (cached().resolve().parents[1] == hub.home / "hub/blobs") == (layout == "xet")
    assert cached().is_symlink() == (layout != "no links")
    hub.requests.clear()

    fetch(RESNET)
    assert weights_problem(RESNET) is None
    flip_a_bit(cached())
    assert "It is damaged" in weights_problem(RESNET)
    with pytest.raises(PosvcError, match="It is damaged") as refusal:
        fetch(RESNET)
    assert hub.requests == []

    assert f"`hf download {REPOSITORY} {NAME} --force-download`" in str(refusal.value)
    cached().unlink()
    hf_hub_download(REPOSITORY, NAME, force_download=True)
    assert weights_problem(RESNET) is None


def test_a_cache_that_another_program_filled_is_verified(hub, layout):
    hf_hub_download(REPOSITORY, NAME)
    if layout == "no links":  # nothing on the disk tells the checksum, until the hub is asked
        with pytest.warns(UserWarning, match="not verified"):
            assert weights_problem(RESNET) is None
        fetch(RESNET)
    hub.requests.clear()
    assert weights_problem(RESNET) is None
    flip_a_bit(cached())
    assert "It is damaged" in weights_problem(RESNET)
    assert hub.requests == []


@pytest.mark.parametrize("keep_links", [True, False])
def test_a_copy_of_hf_home_is_verified_on_an_offline_node(hub, layout, tmp_path, keep_links):
    fetch(RESNET)
    hub.move_to(shutil.copytree(hub.home, tmp_path / "node", symlinks=keep_links))
    shutil.rmtree(hub.home)
    assert weights_problem(RESNET) is None
    flip_a_bit(cached())
    assert "It is damaged" in weights_problem(RESNET)


@pytest.mark.filterwarnings("ignore:.*not verified")
def test_the_advice_for_an_offline_node_works(hub, layout, tmp_path):
    advice = weights_problem(RESNET)
    *program, repository, option, carry = shlex.split(advice.split("`")[1])
    assert (program, option) == (["hf", "download"], "--cache-dir")
    assert f"everything in {carry}/ into {hub.home / 'hub'}" in advice
    hf_hub_download(repository, NAME, cache_dir=tmp_path / carry)
    shutil.copytree(tmp_path / carry, hub.home / "hub", symlinks=True, dirs_exist_ok=True)
    shutil.rmtree(tmp_path / carry)
    assert weights_problem(RESNET) is None


def test_a_failed_download_says_what_to_get_and_where_to_put_it(hub):
    hub.files.clear()
    with pytest.raises(PosvcError, match=f"Cannot download {NAME} of {REPOSITORY}") as refusal:
        fetch(RESNET)
    assert f"hf download {REPOSITORY}" in str(refusal.value)


def test_cached_weights_are_found_without_torch(hub):
    fetch(RESNET)
    code = (
        "import sys; from posvc.backbones.weights import *;"
        "print(weights_problem(BackboneSettings('timm', 'resnet18.a1_in1k')),"
        "'torch' in sys.modules)"
    )
    variables = {"HF_HOME": hub.home, "HF_HUB_CACHE": hub.home / "hub", "HF_HUB_OFFLINE": "1"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | variables)
    assert printed == b"None False\n"


@pytest.mark.parametrize("kind, shard_size", [("vjepa2", "1GB"), ("dinov2", "8KB")])
def test_a_transformers_folder_is_fetched_whole_and_verified(hub, tmp_path, kind, shard_size):
    pytest.importorskip("transformers")
    from tests.backbones.tiny_transformers import save_tiny

    model, _ = save_tiny(kind, tmp_path / "saved")
    (tmp_path / "saved" / NAME).unlink()
    model.save_pretrained(tmp_path / "saved", max_shard_size=shard_size)
    hub.files = {path.name: path.read_bytes() for path in (tmp_path / "saved").iterdir()}
    assert (NAME in hub.files) == (kind == "vjepa2")
    settings = BackboneSettings("transformers", "some/model")
    assert "not been downloaded" in weights_problem(settings)

    fetch(settings)

    hub.requests.clear()
    fetch(settings)
    assert load_backbone(settings, "float32", "cpu").weights_name.startswith("some/model (sha256:")
    assert hub.requests == []
    flip_a_bit(cached(max(name for name in hub.files if name.endswith("tensors")), "some/model"))
    assert "It is damaged" in weights_problem(settings)


def test_another_architecture_is_refused_before_its_weights_are_downloaded(hub):
    pytest.importorskip("transformers")
    hub.files["config.json"] = b'{"model_type": "llama"}'
    with pytest.raises(PosvcError, match="architecture 'llama'"):
        fetch(BackboneSettings("transformers", "some/model"))
    assert not [path for path in hub.requests if NAME in path]
