import pytest


@pytest.fixture(scope="module", autouse=True)
def on_the_cpu():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("torch.cuda.is_available", lambda: False)
        yield


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    from tests.vlm.tiny import save_checkpoint

    return save_checkpoint(tmp_path_factory.mktemp("checkpoint") / "tiny")
