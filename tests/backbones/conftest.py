import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A web server on loopback that serves `folder`, and an empty home for downloads."""
    monkeypatch.setenv("POSVC_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    state = SimpleNamespace(folder=tmp_path / "served", requests=[], hang_up=False)
    state.folder.mkdir()

    class Handler(SimpleHTTPRequestHandler):
        def copyfile(self, source, destination):
            content = source.read()
            destination.write(content[: len(content) // 2] if state.hang_up else content)

        def log_request(self, *_):
            state.requests.append(self.path)

    handler = partial(Handler, directory=state.folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{running.server_port}"
        yield state
        running.shutdown()


@pytest.fixture(scope="session")
def tiny_vit(tmp_path_factory):
    """The folder of a real, tiny transformers classifier, which like many has no pooler."""
    transformers = pytest.importorskip("transformers")
    folder = tmp_path_factory.mktemp("vit")
    config = transformers.ViTConfig(
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        image_size=32,
        patch_size=8,
    )
    transformers.ViTForImageClassification(config).save_pretrained(folder)
    transformers.ViTImageProcessor(
        size={"height": 32, "width": 32}, image_mean=[0.1, 0.2, 0.3], image_std=[0.5, 0.25, 0.2]
    ).save_pretrained(folder)
    return folder
