"""The trials of a model family: training steps, and a search.

Results are compared without TF32, whose rounding would tip an untrained model's many near ties.
Speed is then measured as a job has it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor, nn

from posvc.checks.gpu.made_model import CLIPS, MadeModel, is_reduced
from posvc.checks.gpu.trials import Outcome, Setup, Unavailable
from posvc.models.batch import Captions, Videos
from posvc.models.interface import CaptionModel, device_of
from posvc.search.beam import beam_search, scored_captions
from posvc.settings.training import TrainingSettings
from posvc.training.optimiser import Optimiser

# In float32, and for a model that computes in 16 bits.
GRADIENT_LIMITS = 2, 25  # per cent of the length of any one layer's gradient
SCORE_LIMITS = 0.01, 0.5  # in the logarithm of a word's probability
RULED_OUT = -1e6  # in place of minus infinity, which cannot be subtracted from itself
COMPARED_CLIPS, TIMED_BATCHES = 3, 8


def check_training(setup: Setup, name: str) -> Outcome:
    with TemporaryDirectory() as folder:
        made = MadeModel(setup, name, Path(folder))
        if made.experiment.model.untrained():
            raise Unavailable("it learns nothing.")
        on_cpu, on_card = made.build("cpu", False), made.build(setup.device, True)
    (settings,) = (stage.training for stage in made.experiment.stages if stage.name == "xe")
    reference, learner = _Learner(on_cpu, settings), _Learner(on_card, settings)
    errors = []
    with _arithmetic("highest", convolutions_in_tf32=False):
        for model in on_cpu, on_card:
            _without_dropout(model)
        captions = made.captions(COMPARED_CLIPS, 2)
        for first in 0, COMPARED_CLIPS:  # The same graphs must see new clips and new weights.
            batch = made.videos(COMPARED_CLIPS, first), captions
            errors.append(_gradient_error(learner.step(*batch), reference.step(*batch)))

    each = settings.captions_per_video
    clips = settings.batch_size // each
    batches = [made.captions(clips, each) for _ in range(TIMED_BATCHES)]

    def train() -> None:
        for index, captions in enumerate(batches):
            learner.step(made.videos(clips, index), captions)

    on_card.train()
    with _arithmetic("high"):
        seconds = setup.seconds_of(train) / len(batches)
    speed = f"{1000 * seconds:,.0f} ms a step of {clips * each} captions{made.note}"
    limit = GRADIENT_LIMITS[is_reduced(on_card)]
    return Outcome.judged(100 * float(torch.stack(errors).max()), limit, "%", speed, seconds)


@torch.no_grad()
def check_search(setup: Setup, name: str) -> Outcome:
    """Of two captions that tie, either may win. So their scores are compared, not their words."""
    with TemporaryDirectory() as folder:
        made = MadeModel(setup, name, Path(folder))
        on_cpu, on_card = made.build("cpu", False).eval(), made.build(setup.device, True).eval()
    device, search = torch.device(setup.device), made.experiment.search
    videos, beam = made.videos(COMPARED_CLIPS), (search.beam, search.max_words)
    with _arithmetic("highest", convolutions_in_tf32=False):
        expected, found = (
            [best for (best,) in scored_captions(m.decoder(videos.to(device_of(m))), *beam, 1)]
            for m in (on_cpu, on_card)
        )
        written = Captions.of(range(len(found)), [caption.ids for caption in found])
        deserved = _followed(on_cpu, videos, written).sum(1)
        # An untrained model ends its captions early, so both also follow longer ones.
        longer = made.captions(COMPARED_CLIPS, 1)
        strayed = _followed(on_card, videos, longer) - _followed(on_cpu, videos, longer)
    errors = [strayed.flatten()]
    # In 16 bits, near ties send the two beams apart for good.
    for captions in [found] if is_reduced(on_card) else [found, expected]:
        errors.append((deserved - torch.tensor([c.score for c in captions])) / written.lengths)

    batch = made.videos(min(CLIPS, 2 * setup.clips))
    seconds = setup.seconds_of(lambda: beam_search(on_card.decoder(batch.to(device)), *beam))
    speed = f"{len(batch) / seconds:,.0f} clips/s with a beam of {search.beam}{made.note}"
    error, limit = float(torch.cat(errors).abs().max()), SCORE_LIMITS[is_reduced(on_card)]
    return Outcome.judged(error, limit, " nats", speed, seconds / len(batch))


class _Learner:
    def __init__(self, model: CaptionModel, settings: TrainingSettings) -> None:
        self._model, self._optimiser = model, Optimiser(model.begin_stage("xe"), settings)

    def step(self, videos: Videos, captions: Captions) -> list[Tensor]:
        """Learn from a batch in host memory, and give its gradients."""
        device, optimiser = device_of(self._model), self._optimiser
        log_probs = self._model.word_log_probs(videos.to(device), captions.to(device))
        loss = -log_probs.sum() / int(captions.lengths.sum())
        loss.backward()
        if not loss.isfinite():
            raise FloatingPointError(f"the loss is {loss.item()} on the device {device}")
        gradients = [each.grad for each in optimiser.parameters if each.grad is not None]
        optimiser.step(optimiser.settings.learning_rate)
        return gradients


def _gradient_error(found: list[Tensor], expected: list[Tensor]) -> Tensor:
    """The worst of the layers. One whose gradient is next to nothing holds only rounding."""
    sizes = torch.stack([each.norm() for each in expected])
    errors = torch.stack([(a.cpu() - b).norm() for a, b in zip(found, expected, strict=True)])
    return (errors / sizes.clamp_min(1e-3 * sizes.max())).max()


def _followed(model: CaptionModel, videos: Videos, captions: Captions) -> Tensor:
    """(V, L): the log-probability that search would give each word of each video's caption."""
    device = device_of(model)
    decoder, given = model.decoder(videos.to(device)), captions.to(device)
    steps = torch.cat([decoder.step(words) for words in given.previous.split(1, 1)], 1)
    log_probs = steps.take_along_dim(given.words[..., None], 2)[..., 0].cpu()
    return log_probs.clamp_min(RULED_OUT).masked_fill(~captions.mask, 0)


def _without_dropout(model: CaptionModel) -> None:
    """Each device draws other random numbers. All else runs as in training."""
    for module in model.train().modules():
        if isinstance(module, nn.Dropout):
            module.eval()


@contextmanager
def _arithmetic(products: str, convolutions_in_tf32: bool = True) -> Iterator[None]:
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision(products)
    try:
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=convolutions_in_tf32):
            yield
    finally:
        torch.set_float32_matmul_precision(before)
