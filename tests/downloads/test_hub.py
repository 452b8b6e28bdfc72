"""The hub's own client against a hub on loopback, in every layout that its cache can have."""

import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import huggingface_hub
import pytest
from huggingface_hub import constants, file_download, hf_api, hf_hub_download

from posvc.backbones.load import load_backbone
from posvc.backbones.weights import fetch, needs_download, weights_problem
from posvc.downloads.hub import HubFile
from posvc.errors import PosvcError
from posvc.settings.backbones import BackboneSettings
from tests.downloads.server import Handler, serving

REPOSITORY, NAME = "timm/resnet18.a1_in1k", "model.safetensors"
RESNET = BackboneSettings("timm", "resnet18.a1_in1k")
CONTENT = b"some weights"


def etag(name, content):
    if name.endswith("safetensors"):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()


class Hub(Handler):
    """`files` are those of the commit `main`, and `earlier` has those of others."""

    def reply(self, refusals):
        hub, path = self.server, urlsplit(self.path).path
        hub.requests.append((self.command, path, self.headers["Range"]))
        if hub.down:
            return b""
        if refusals and hub.refused in path:
            status, wait = refusals.pop(0)
            return self.send(status, {"Retry-After": wait} if wait else {})
        commit = next((each for each in hub.earlier if each in path), hub.main)
        files, name = hub.earlier.get(commit, hub.files), path.rpartition("/")[2]
        headers = {"X-Repo-Commit": commit}
        if "/tree/" in path:
            tree = [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in files]
            return self.send(200, {}, json.dumps(tree).encode())
        if path.startswith("/api/"):
            model = {"id": "a", "sha": commit, "siblings": [{"rfilename": n} for n in files]}
            return self.send(200, {}, json.dumps(model).encode())
        if name not in files:
            return self.send(404, headers | {"X-Error-Code": "EntryNotFound"})
        if name.endswith("safetensors"):
            headers["X-Linked-Etag"] = etag(name, files[name])
            headers["X-Xet-Hash"] = hashlib.sha3_256(files[name]).hexdigest()
            headers["X-Xet-Refresh-Route"] = f"{hub.url}/token"
        else:
            headers["ETag"] = etag(name, files[name])
        return self.send_file(files[name], headers)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Only the transfer of Xet's chunks is a stand-in. The client lays out the cache itself."""

    def move_to(home):
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(home / "hub"))
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(home / "assets"))

    def xet_get(*, incomplete_path, displayed_filename, **_):
        hub.requests.append(("GET", displayed_filename, None))
        incomplete_path.write_bytes(hub.files[displayed_filename])

    with serving(monkeypatch, {NAME: CONTENT}, Hub) as hub:
        hub.main, hub.earlier, hub.down, hub.refused = "c" * 40, {}, False, ""
        hub.home, hub.move_to = tmp_path / "home", move_to
        move_to(hub.home)
        template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(hf_api.api, "endpoint", hub.url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(file_download, "xet_get", xet_get)
        yield hub


def downloaded(hub, name):
    return [asked for method, path, asked in hub.requests if method == "GET" and name in path]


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
    hub.down = True
    with pytest.raises(PosvcError, match=f"Cannot download {REPOSITORY}") as refusal:
        fetch(RESNET)
    assert f"hf download {REPOSITORY}" in str(refusal.value)
    assert hub.waits == [1, 2]


def test_a_repository_without_weights_is_named(hub):
    hub.files = {"README.md": b"Soon."}
    with pytest.raises(PosvcError, match=f"{NAME} of {REPOSITORY}, which has no such file"):
        fetch(RESNET)


@pytest.mark.parametrize("refused", ["/api/models", "/resolve/"])
def test_a_busy_hub_is_left_alone_for_as_long_as_it_asks(hub, monkeypatch, refused):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    hub.refused, hub.refusals = refused, [(503, "40"), (502, None)]
    fetch(RESNET)
    assert (cached().read_bytes(), hub.waits) == (CONTENT, [40, 2])


def test_a_cut_download_from_the_hub_goes_on_where_it_stopped(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 1000)
    hub.files[NAME], hub.cuts = CONTENT * 1000, [5000]
    fetch(RESNET)
    assert (cached().read_bytes(), downloaded(hub, NAME)) == (CONTENT * 1000, [None, "bytes=5000-"])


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
    assert not downloaded(hub, NAME)


VLM = BackboneSettings("vision_tower", "tiny/vlm")
TOKENIZER = ["config.json", NAME, "tokenizer.json", "tokenizer_config.json"]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    pytest.importorskip("peft")
    from tests.vlm.tiny import save_checkpoint

    folder = save_checkpoint(tmp_path_factory.mktemp("checkpoint")).weights_path
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def leave_in_the_cache(hub, files, names):
    """As another program does that loads only some of a model."""
    hub.files = dict(files)
    for name in names:
        hf_hub_download(VLM.model, name)
    hub.requests.clear()


def test_a_cache_with_only_weights_and_tokenizer_is_completed(hub, layout, checkpoint):
    leave_in_the_cache(hub, checkpoint | {"model.onnx": b"large"}, TOKENIZER)
    hub.earlier, hub.main = {hub.main: hub.files}, "d" * 40
    hub.files = checkpoint | {NAME: b"the weights of a later commit"}
    assert needs_download(VLM)

    fetch(VLM)

    checksum = hashlib.sha256(checkpoint[NAME]).hexdigest()[:12]
    assert load_backbone(VLM, "float32", "cpu").weights_name == f"tiny/vlm (sha256:{checksum})"
    assert downloaded(hub, NAME) == downloaded(hub, "onnx") == []


def test_a_cache_that_only_looks_whole_is_completed_once(hub, checkpoint):
    leave_in_the_cache(hub, checkpoint, checkpoint.keys() - {"tokenizer_config.json"})
    fetch(VLM)
    assert cached("tokenizer_config.json", VLM.model)
    hub.requests.clear()
    fetch(VLM)
    assert hub.requests == []
    cached("tokenizer_config.json", VLM.model).unlink()
    assert needs_download(VLM)


@pytest.mark.parametrize("says_so", [False, True])
def test_with_no_network_a_whole_cache_is_used_and_a_part_is_named(
    hub, checkpoint, monkeypatch, says_so
):
    leave_in_the_cache(hub, checkpoint, checkpoint)
    hub.down = True
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", says_so)
    fetch(VLM)
    assert (weights_problem(VLM), hub.waits) == (None, [])
    cached("processor_config.json", VLM.model).unlink()
    with pytest.raises(PosvcError, match="hf download tiny/vlm"):
        fetch(VLM)
