"""Cross-entropy steps of both models on a GPU, at the paper's sizes, on synthetic batches.

`python -m benchmarks.gpu_training --compile` also tries torch.compile, which takes minutes.
"""

import copy
import statistics
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from benchmarks import asgn_training, gfn_training
from benchmarks.gfn_training import BATCH_SIZE, CAPTIONS_PER_VIDEO, MAX_WORDS, our_loss
from benchmarks.harness import compare
from posvc.models.asgn.model import Asgn
from posvc.models.batch import Captions, Videos
from posvc.models.gfn.model import Gfn
from posvc.models.interface import CaptionModel
from posvc.text.vocabulary import UNK
from posvc.training.examples import Example, Examples, captions_of
from posvc.training.schedule import epoch_batches

CUDA = torch.device("cuda")
CLIPS, CAPTIONS_PER_CLIP = 32, 20  # ten batches
Epoch = Callable[[], None]


def synthetic_batches(vocabulary_size: int) -> list[Captions]:
    """Lengths are spread like MSR-VTT's, around a mean of 9.3 words."""
    random = np.random.default_rng(0)
    lengths = random.gamma(5, 1.86, (CLIPS, CAPTIONS_PER_CLIP)).round().clip(1, MAX_WORDS)
    by_clip = {
        str(clip): [
            Example(random.integers(UNK + 1, vocabulary_size, n).tolist(), [0] * (n + 1))
            for n in row
        ]
        for clip, row in enumerate(lengths.astype(int))
    }
    return list(
        map(captions_of, epoch_batches(Examples(by_clip), BATCH_SIZE, CAPTIONS_PER_VIDEO, [0]))
    )


def epoch(
    model: CaptionModel, loss: Callable[..., torch.Tensor], batches: Sequence[Sequence[Any]]
) -> Epoch:
    optimiser = torch.optim.Adam(model.begin_stage("xe"), 4e-4, fused=True)
    model.train()

    def run() -> None:
        for batch in batches:
            loss(model, *batch).backward()
            optimiser.step()
            optimiser.zero_grad()
        torch.cuda.synchronize()

    return run


def report(name: str, baseline: Epoch, ours: Epoch) -> None:
    comparison = compare(name, baseline, ours)
    rate = CLIPS * CAPTIONS_PER_CLIP / statistics.median(comparison.ours.seconds)
    print(f"{comparison}; {rate:,.0f} captions per second", flush=True)


def batches_for(
    model: CaptionModel, videos: Videos, vocabulary_size: int, spread_out: Callable[..., Any]
) -> tuple[list[Any], list[Any]]:
    """Our batches, and the baseline's with one video per caption."""
    on_gpu = videos.to(CUDA)
    ours = [(on_gpu, captions.to(CUDA)) for captions in synthetic_batches(vocabulary_size)]
    plain = [[part.to(CUDA) for part in spread_out(model.eval(), *batch)] for batch in ours]
    return ours, plain


def time_gfn(try_compiling: bool) -> None:
    size = gfn_training.VOCABULARY_SIZE
    model = Gfn(gfn_training.PAPER, gfn_training.WIDTHS, size).to(CUDA)
    videos = gfn_training.random_videos(BATCH_SIZE // CAPTIONS_PER_VIDEO)
    batches, plain = batches_for(model, videos, size, gfn_training.one_video_a_caption)
    graphed = copy.deepcopy(model).to(CUDA)
    graphed.use_cuda_graphs()
    eager, ours = epoch(model, our_loss, batches), epoch(graphed, our_loss, batches)
    report("GFN over stepwise", epoch(model, gfn_training.stepwise_loss, plain), ours)
    report("GFN, CUDA graphs over eager", eager, ours)
    if try_compiling:
        compiled = copy.deepcopy(model).to(CUDA)
        layer = compiled.description.second
        layer.step = torch.compile(layer.step, dynamic=True)  # type: ignore[method-assign]
        report("GFN, its attention compiled over eager", eager, epoch(compiled, our_loss, batches))


def time_asgn(try_compiling: bool) -> None:
    size = asgn_training.VOCABULARY_SIZE
    model = Asgn(asgn_training.PAPER, asgn_training.WIDTHS, size).to(CUDA)
    videos = asgn_training.random_maps(BATCH_SIZE // CAPTIONS_PER_VIDEO)
    batches, plain = batches_for(model, videos, size, asgn_training.one_video_a_caption)
    graphed = copy.deepcopy(model).to(CUDA)
    graphed.use_cuda_graphs()
    eager, ours = epoch(model, our_loss, batches), epoch(graphed, our_loss, batches)
    report("ASGN over stepwise", epoch(model, asgn_training.stepwise_loss, plain), ours)
    report("ASGN, CUDA graphs over eager", eager, ours)
    if try_compiling:
        compiled = copy.deepcopy(model).to(CUDA)
        compiled.describer.attention.compile(dynamic=True)
        report("ASGN, its attention compiled over eager", eager, epoch(compiled, our_loss, batches))


def main() -> None:
    if not torch.cuda.is_available():
        raise SystemExit("This benchmark needs a CUDA device.")
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("high")  # as in training, and for both sides
    print(torch.cuda.get_device_name())
    for time_model in (time_asgn, time_gfn):
        time_model("--compile" in sys.argv)


if __name__ == "__main__":
    main()
