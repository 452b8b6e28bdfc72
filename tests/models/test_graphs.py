"""The loops of fixed shapes that become CUDA graphs, run on the CPU as they are written."""

import copy
from dataclasses import replace
from functools import partial
from itertools import chain

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from posvc.models import graphs
from posvc.models.interface import scheduled_inputs
from posvc.search.beam import scored_captions
from posvc.search.simple import greedy, sample
from tests.asgn import tiny as asgn
from tests.gfn import tiny as gfn

NO_DROPOUT = {"dropout": 0.0, "feature_dropout": 0.0}
# A rate too small to drop anything still takes the loop that dropout needs.
GFNS = {
    "gfn": {},
    "state dropout": {"state_dropout": 1e-12},
    "shortcuts": {"shortcuts": True},
    "unguided": {"guidance": "none"},
    "control": {"guidance": "control", "asked_share": 1.0},
}
ASGNS = ["ASGN", "+LA", "+LNA", "tag sentinel"]

pytestmark = pytest.mark.filterwarnings("error:A CUDA graph failed")


@pytest.fixture(params=[*GFNS, *ASGNS])
def case(request):
    """A model, its copy that uses graphs, videos and captions."""
    if request.param in GFNS:
        model = gfn.make_model(**NO_DROPOUT, **GFNS[request.param])
        inputs = gfn.make_videos(), gfn.make_captions()
    else:
        model = asgn.tiny_model(replace(asgn.ROWS[request.param], **NO_DROPOUT))
        inputs = asgn.tiny_videos(), asgn.CAPTIONS
    graphed = copy.deepcopy(model)
    graphed.use_cuda_graphs()
    return model, graphed, *inputs


class Recordable(TorchDispatchMode):
    """Fails on whatever waits for the device, or takes its shape from values."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        by_mask = "index" in function.__name__ and any(
            getattr(index, "dtype", None) == torch.bool
            for each in args
            if isinstance(each, list)
            for index in each
        )
        waits = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & {*function.tags}
        assert not by_mask, function
        assert not waits or function == torch.ops.aten.index.Tensor, function
        return function(*args, **(kwargs or {}))


@pytest.fixture
def recorded(monkeypatch):
    """The kinds of loop that were recorded. Each must be fit for a graph."""
    kinds = []

    def record(self, loop, inputs):
        with Recordable():
            loop(*inputs)
        kinds.append(type(self))
        return loop

    for kind in graphs.Replay, graphs.Playback:
        monkeypatch.setattr(kind, "_record", record)
    return kinds


def loss_and_gradients(model, videos, captions):
    weights = list(model.begin_stage("xe"))
    loss = -model.train().word_log_probs(videos, captions).sum()
    return [loss.detach(), *torch.autograd.grad(loss, weights, materialize_grads=True)]


def test_training_gives_the_plain_loss_and_gradients(case, recorded):
    plain, graphed, *batch = case
    found, expected = loss_and_gradients(graphed, *batch), loss_and_gradients(plain, *batch)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)
    assert graphs.Replay in recorded


def test_the_pos_stage_gives_the_plain_logits(recorded):
    plain, graphed = gfn.make_model(), gfn.make_model()
    graphed.use_cuda_graphs()
    batch = gfn.make_videos(), gfn.make_captions()
    torch.testing.assert_close(graphed.tag_logits(*batch), plain.tag_logits(*batch))
    assert recorded == [graphs.Replay]


def test_searches_find_the_plain_captions(case, recorded):
    plain, graphed, videos, _ = case
    assert greedy(graphed.decoder(videos), 7) == greedy(plain.decoder(videos), 7)
    search = partial(scored_captions, width=3, max_words=7, count=2)
    found, expected = ([*chain(*search(model.decoder(videos)))] for model in (graphed, plain))
    assert [each.ids for each in found] == [each.ids for each in expected]
    assert [each.score for each in found] == pytest.approx([e.score for e in expected], abs=1e-4)
    assert recorded.count(graphs.Playback) >= 2


def test_cold_samples_are_the_greedy_caption(case, recorded):
    plain, graphed, videos, _ = case
    twice = [caption for caption in greedy(plain.decoder(videos), 7) for _ in range(2)]
    assert sample(graphed.decoder(videos), 7, count=2, temperature=1e-6) == twice
    assert graphs.Playback in recorded


def test_scheduled_sampling_draws_its_share_with_one_graph(case, recorded):
    _, graphed, videos, captions = case
    decoder = graphed.decoder(videos)
    decoder.select(captions.video)
    recorded.clear()
    assert scheduled_inputs(decoder, captions, 0.0).equal(captions.previous)
    assert not scheduled_inputs(decoder, captions, 1.0).equal(captions.previous)
    assert recorded == [graphs.Playback]


def stale(self, loop, inputs):
    """As a graph that goes on reading what it was recorded with."""
    zeros = [each * 0 for each in inputs]
    return lambda *tensors: loop(*(z + 0 * t for z, t in zip(zeros, tensors, strict=True)))


def refused(self, loop, inputs):
    raise RuntimeError("operation not permitted when stream is capturing")


@pytest.mark.parametrize("record", [stale, refused])
def test_a_faulty_graph_is_left_out_with_a_warning(record, monkeypatch):
    for kind in graphs.Replay, graphs.Playback:
        monkeypatch.setattr(kind, "_record", record)
    plain, graphed = gfn.make_model(**NO_DROPOUT), gfn.make_model(**NO_DROPOUT)
    graphed.use_cuda_graphs()
    videos, captions = gfn.make_videos(), gfn.make_captions()
    with pytest.warns(UserWarning, match="A CUDA graph failed its check"):
        found = loss_and_gradients(graphed, videos, captions)
    torch.testing.assert_close(
        found, loss_and_gradients(plain, videos, captions), rtol=1e-4, atol=1e-4
    )
    loss_and_gradients(graphed, videos, captions)  # A second warning would be an error.
    with pytest.warns(UserWarning, match="A CUDA graph failed its check"):
        written = greedy(graphed.eval().decoder(videos), 7)
    assert written == greedy(plain.eval().decoder(videos), 7)
