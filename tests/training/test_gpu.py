import copy
from dataclasses import replace
from functools import partial

import pytest
import torch

from posvc.models.batch import Captions
from posvc.models.features import FeatureStreams
from posvc.models.folder.trained import read_weights
from posvc.search.beam import beam_search
from posvc.search.simple import greedy
from posvc.training import checkpoint
from posvc.training.loop import Trainer
from tests.training.toy import (
    ASGN,
    MODELS,
    Killed,
    build_model,
    family_of,
    kill_at,
    scores_of,
    stages_of,
)

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("error:A CUDA graph failed")]

VARIANTS = {
    **MODELS,
    "asgn+la": replace(ASGN, attention="lu"),
    "asgn+l": replace(ASGN, attention="none"),
}


def loss_and_gradients(model, videos, captions):
    weights = list(model.begin_stage("xe"))
    loss = -model.train().word_log_probs(videos, captions).sum()
    gradients = torch.autograd.grad(loss, weights, materialize_grads=True)
    return [tensor.cpu() for tensor in (loss.detach(), *gradients)]


@pytest.mark.parametrize("name", VARIANTS)
def test_training_steps_agree_with_the_cpu(toy, name, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    torch.manual_seed(0)
    model = build_model(replace(VARIANTS[name], dropout=0.0, feature_dropout=0.0), (6, 9), 12)
    on_gpu, cuda = copy.deepcopy(model).cuda(), torch.device("cuda")
    on_gpu.use_cuda_graphs()
    features = FeatureStreams(toy.features, family_of(VARIANTS[name]).reads)
    # Shapes come back, with other clips, words and weights: a replayed graph must see them all.
    for step, length in enumerate([3, 5, 3, 2, 5]):
        videos = features.videos([f"cat-running-{step}", f"dog-eating-{step}"])
        captions = Captions.of([0, 1, 1], torch.randint(4, 12, (3, length)).tolist())
        found = loss_and_gradients(on_gpu, videos.to(cuda), captions.to(cuda))
        expected = loss_and_gradients(model, videos, captions)
        torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)
        for weight in (*model.parameters(), *on_gpu.parameters()):
            weight.data.mul_(1.1)


@pytest.mark.parametrize("name", VARIANTS)
def test_searches_as_graphs_agree_with_the_cpu(toy, name):
    torch.manual_seed(0)
    model = build_model(VARIANTS[name], (6, 9), 12).eval()
    on_gpu = copy.deepcopy(model).cuda()
    on_gpu.use_cuda_graphs()
    features = FeatureStreams(toy.features, family_of(VARIANTS[name]).reads)
    for step in range(3):
        videos = features.videos([f"cat-running-{step}", f"dog-eating-{step}"])
        for search in greedy, partial(beam_search, width=3):
            found = search(on_gpu.decoder(videos.to(torch.device("cuda"))), max_words=6)
            assert found == search(model.decoder(videos), max_words=6)


@pytest.mark.parametrize("name", MODELS)
def test_all_three_stages_train_and_resume(toy, name, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint.Checkpoint, "due", True)
    model = MODELS[name]
    pos = toy.train(tmp_path / "pos", model, "pos")
    with pytest.raises(Killed), kill_at(Trainer, "step", call=20):
        toy.train(tmp_path / "xe", model, "xe", pos, max_epochs=15)
    xe = toy.train(tmp_path / "xe", model, "xe", pos, max_epochs=15)
    scst = toy.train(tmp_path / "scst", model, "scst", xe, learning_rate=1e-3)

    assert max(scores_of(xe)) > 500
    assert {stage["device"] for stage in stages_of(scst)} == {torch.cuda.get_device_name()}
    assert all(weight.isfinite().all() for weight in read_weights(scst).values())
