"""The stanza path, on a real model that is trained here and served from loopback."""

import hashlib
import json
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from posvc.errors import PosvcError
from posvc.settings.corpus import TaggerSettings
from posvc.text.taggers import fetch_tagger, load_tagger, tagger_problem
from tests.text.treebank import PATH, accuracy

pytestmark = pytest.mark.slow

DEFAULT = TaggerSettings("stanza")
TRAINING = """
    --mode train --lang en --shorthand en_tiny --no_pretrain --no_char --cpu --seed 0
    --max_steps 120 --eval_interval 120 --batch_size 16 --lr 0.02 --dropout 0 --word_dropout 0
    --num_layers 1 --hidden_dim 24 --word_emb_dim 24 --tag_emb_dim 4
    --deep_biaff_hidden_dim 16 --composite_deep_biaff_hidden_dim 4 --save_name tiny.pt
"""


@pytest.fixture(scope="module")
def models(data, tmp_path_factory):
    """A folder laid out as stanza's downloads are."""
    from stanza.models import tagger

    folder = tmp_path_factory.mktemp("stanza")
    sample = tmp_path_factory.mktemp("treebank") / "sample.conllu"
    blocks = (data / PATH).read_text(encoding="utf-8").split("\n\n")
    sample.write_text("\n\n".join(blocks[-1000:]), encoding="utf-8")
    files = ["--train_file", sample, "--eval_file", sample, "--save_dir", folder / "en/pos"]
    tagger.main([*TRAINING.split(), *map(str, files)])
    (folder / "en/tokenize").mkdir()
    (folder / "en/tokenize/tiny.pt").write_text("never read: the words are already split")
    english = {"lang_name": "English", "packages": {"default": {"tokenize": "tiny", "pos": "tiny"}}}
    for name in ("tokenize", "pos"):
        checksum = hashlib.md5((folder / "en" / name / "tiny.pt").read_bytes()).hexdigest()
        english[name] = {"tiny": {"md5": checksum}}
    (folder / "resources.json").write_text(json.dumps({"en": english}))
    return folder


@pytest.fixture
def served(models, tmp_path, monkeypatch):
    """A copy of the models, from which stanza now downloads."""
    import stanza

    site = shutil.copytree(models, tmp_path / "site")
    shutil.copy(site / "resources.json", site / "resources_test.json")
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        where = {"resources_url": url, "model_url": url + "/{lang}/{filename}"}
        download = partial(stanza.download, resources_version="test", **where)
        monkeypatch.setattr(stanza, "download", download)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("POSVC_HOME", str(tmp_path / "home"))
        yield site
        server.shutdown()


def test_a_local_model_tags_held_out_sentences(models, data):
    tagger = load_tagger(TaggerSettings("stanza", str(models)))
    assert min(accuracy(tagger, data, 300)) > 0.6  # calling everything a noun gets about a quarter


def test_models_are_fetched_once_and_never_when_tagging(served):
    with pytest.raises(PosvcError, match="models are not in"):
        load_tagger(DEFAULT)
    fetch_tagger(DEFAULT)
    shutil.rmtree(served)
    fetch_tagger(DEFAULT)
    (tagged,) = load_tagger(DEFAULT).tag([["the", "food", "and", "the", "service"]])
    assert (tagged.coarse[2:4], tagged.universal[2:4]) == (("CONJ", "ART"), ("CCONJ", "DET"))


@pytest.mark.parametrize("damaged", ["en/pos/tiny.pt", "resources_test.json"])
def test_a_bad_download_leaves_nothing_and_says_what_to_do(served, tmp_path, damaged):
    (served / damaged).write_text("damaged")
    with pytest.raises(PosvcError, match=r"Cannot download.*copy that folder to .*home"):
        fetch_tagger(DEFAULT)
    assert tagger_problem(DEFAULT)
    assert not list((tmp_path / "home").iterdir())


def test_a_damaged_model_is_named(models, tmp_path):
    folder = shutil.copytree(models, tmp_path / "models")
    (folder / "en/pos/tiny.pt").write_text("damaged")
    with pytest.raises(PosvcError, match="Cannot load stanza's models"):
        load_tagger(TaggerSettings("stanza", str(folder)))
