"""The loops of fixed shapes that become CUDA graphs, on a stand-in that replays them on the CPU."""

import copy
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain
from unittest.mock import Mock

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from posvc.models import graphs, recording
from posvc.models.batch import Captions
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
one_of_each = pytest.mark.parametrize("case", ["state dropout", "+LNA"], indirect=True)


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


class Graph(TorchDispatchMode):
    """Replays its operations on the same memory, and first spoils all else that the pool holds.

    It fails on whatever waits for the device, or takes its shape from values.
    """

    def __init__(self):
        super().__init__()
        self.operations, self.made = [], []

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
        result = function(*args, **(kwargs or {}))
        given = set(map(memory_of, tensors_in(args, kwargs)))
        new = [each for each in tensors_in(result) if memory_of(each) not in given]
        self.made += new
        if (new or function._schema.is_mutable) and torch.Tag.inplace_view not in function.tags:
            self.operations.append((function, *tree_map(pinned, (args, kwargs or {}, new))))
        return result

    @torch.no_grad()
    def replay(self):
        before = self.pool.graphs[self.pool.graphs.index(self) - 1]
        for graph in self.pool.graphs:
            if not (graph is before is self.pool.last):
                for each in graph.made:
                    each.data.fill_(torch.nan if each.is_floating_point() else 0)
        self.pool.last = self
        for function, args, kwargs, new in self.operations:
            for kept, found in zip(new, tensors_in(function(*args, **kwargs)), strict=False):
                kept.copy_(found)


def tensors_in(*trees):
    return [each for each in tree_leaves(trees) if isinstance(each, torch.Tensor)]


def memory_of(tensor):
    return tensor.untyped_storage().data_ptr()


def pinned(value):
    return value.data if isinstance(value, torch.Tensor) else value


@pytest.fixture
def recorded(monkeypatch):
    """The graphs, each with the pool and the stream that it was captured in."""
    made = []

    @contextmanager
    def capture(graph, pool, stream):
        graph.pool, graph.stream = pool, stream
        for graphs_so_far in made, pool.graphs:
            graphs_so_far.append(graph)
        with graph:
            yield

    cuda = {"CUDAGraph": Graph, "graph": capture, "graph_pool_handle": lambda: Mock(graphs=[])}
    cuda |= {"Stream": Mock, "current_stream": Mock, "stream": nullcontext}
    for name, stand_in in cuda.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    monkeypatch.setattr(recording.Pool, "record", lambda self, _, *works: self._capture(works))
    return made


def loss_and_gradients(model, videos, captions):
    weights = list(model.begin_stage("xe"))
    loss = -model.train().word_log_probs(videos, captions).sum()
    return [loss.detach(), *torch.autograd.grad(loss, weights, materialize_grads=True)]


def test_training_gives_the_plain_loss_and_gradients(case, recorded):
    plain, graphed, *batch = case
    found, expected = loss_and_gradients(graphed, *batch), loss_and_gradients(plain, *batch)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)
    assert recorded


def test_the_pos_stage_gives_the_plain_logits(recorded):
    plain, graphed = gfn.make_model(), gfn.make_model()
    graphed.use_cuda_graphs()
    batch = gfn.make_videos(), gfn.make_captions()
    torch.testing.assert_close(graphed.tag_logits(*batch), plain.tag_logits(*batch))
    assert len(recorded) == 2


def test_searches_find_the_plain_captions(case, recorded):
    plain, graphed, videos, _ = case
    assert greedy(graphed.decoder(videos), 7) == greedy(plain.decoder(videos), 7)
    search = partial(scored_captions, width=3, max_words=7, count=2)
    found, expected = ([*chain(*search(model.decoder(videos)))] for model in (graphed, plain))
    assert [each.ids for each in found] == [each.ids for each in expected]
    assert [each.score for each in found] == pytest.approx([e.score for e in expected], abs=1e-4)
    assert len(recorded) >= 2


@one_of_each
def test_cold_samples_are_the_greedy_caption(case, recorded):
    plain, graphed, videos, _ = case
    twice = [caption for caption in greedy(plain.decoder(videos), 7) for _ in range(2)]
    assert sample(graphed.decoder(videos), 7, count=2, temperature=1e-6) == twice
    assert recorded


@one_of_each
def test_scheduled_sampling_draws_its_share_with_one_graph(case, recorded):
    _, graphed, videos, captions = case
    decoder = graphed.decoder(videos)
    decoder.select(captions.video)
    recorded.clear()
    assert scheduled_inputs(decoder, captions, 0.0).equal(captions.previous)
    assert not scheduled_inputs(decoder, captions, 1.0).equal(captions.previous)
    shorter = Captions.of(captions.video.tolist(), [[4]] * len(captions.video))
    assert scheduled_inputs(decoder, shorter, 0.0).equal(shorter.previous)
    assert len(recorded) == 1


def test_buckets_are_few_and_waste_at_most_half_again():
    assert sorted({*map(graphs.bucket, range(1, 129))}) == [8, 16, 24, 32, 48, 64, 96, 128]
    assert all(count <= graphs.bucket(count) < 1.5 * count for count in range(11, 2000))


@one_of_each
def test_many_lengths_take_few_graphs_in_one_pool_and_any_order(case, recorded):
    plain, graphed, videos, _ = case
    counts = []
    for length in (3, 12, 7, 9, 2):
        captions = Captions.of([0, 1, 1], [[4] * length, [5], [6, 4]])
        found = loss_and_gradients(graphed, videos, captions)
        assert greedy(graphed.eval().decoder(videos), 3)  # It must not spoil those gradients.
        expected = loss_and_gradients(plain, videos, captions)
        torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)
        counts.append(len(recorded))
        for weight in (*plain.parameters(), *graphed.parameters()):
            weight.data.mul_(1.1)
    assert counts[0] < counts[1] == counts[-1]
    assert len({(graph.pool, graph.stream) for graph in recorded}) == 1


def test_a_pass_that_was_overwritten_is_made_again_with_its_own_dropout(recorded):
    layer = torch.nn.Sequential(torch.nn.Linear(9, 9), torch.nn.Dropout(), torch.nn.Tanh())
    inputs, weights, results = torch.rand(8, 9), [*layer.parameters()], []
    for run in layer, graphs.Replay(layer, recording.Pool()):
        torch.manual_seed(0)
        first, second, _ = (run(factor * inputs) for factor in (1, 2, 3))
        gradients = torch.autograd.grad((first * second).sum(), weights)
        results.append([*gradients, torch.rand(1)])
    torch.testing.assert_close(*results)
    assert len(recorded) == 2


def stale(self, device, *works):
    """As graphs that go on giving what they were recorded with."""
    return [partial(list, work()) for work in works]


def refused(self, device, *works):
    raise RuntimeError("operation not permitted when stream is capturing")


@pytest.mark.parametrize("record", [stale, refused])
def test_a_faulty_graph_is_left_out_with_a_warning(record, monkeypatch):
    monkeypatch.setattr(recording.Pool, "record", record)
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
