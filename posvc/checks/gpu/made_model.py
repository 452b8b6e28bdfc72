"""An untrained model of a family, with made clips and captions for it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from posvc.backbones.load import load_backbone
from posvc.checks.gpu.trials import Setup, Unavailable
from posvc.models.batch import Captions, Videos
from posvc.models.family import load_family
from posvc.models.interface import CaptionModel, TrainingClips
from posvc.text.tagged import TaggedCaption
from posvc.text.vocabulary import UNK, Vocabulary

WIDTHS = {"sequence": (1536, 1024), "map": (2048, 512)}  # of the papers' features
CLIPS = 64


class MadeModel:
    """The experiment that has the family's name. `folder` takes a checkpoint, if it needs one."""

    def __init__(self, setup: Setup, name: str, folder: Path) -> None:
        study = setup.study(experiments=name)
        self.experiment = experiment = study.models[name]
        self.max_words, self._random = study.settings.text.max_words, np.random.default_rng(0)
        family, first = load_family(experiment.family_code), experiment.features[0]
        self._widths: Sequence[int] = WIDTHS[family.reads][: len(experiment.features)]
        self.note = ""
        if family.stand_in:
            try:
                base = family.stand_in(folder)
            except ModuleNotFoundError as error:
                raise Unavailable(f"it needs {error.name}, which is not installed.") from error
            family = family.on(base)
            self._widths = [load_backbone(base.backbone, "float32", "cpu").width or 0]
            self.note = " with a tiny checkpoint"
        self._family = family
        words = tuple(f"w{index}" for index in range(setup.words - UNK - 1))
        counted = Vocabulary.from_captions([_tagged(words)], min_count=1)
        self._vocabulary = family.tokenizer(experiment.model, counted)
        is_map, steps, grid = family.reads == "map", first.steps, first.grid
        shapes = [(width, grid, grid) if is_map else (steps, width) for width in self._widths]
        self.clips = [
            [self._random.random(shape, np.float32) for shape in shapes] for _ in range(CLIPS)
        ]
        self._studied = [
            [_tagged(self._random.choice(words[:50], 9).tolist()) for _ in range(2)]
            for _ in self.clips
        ]

    def build(self, device: str, with_graphs: bool) -> CaptionModel:
        """The same weights each time, made ready as for cross-entropy training."""
        torch.manual_seed(0)
        model = self._family.build(self.experiment.model, self._widths, len(self._vocabulary))
        videos = iter([Videos.of(self.clips)])
        model.study(TrainingClips(videos, self._studied, self._vocabulary, []))
        model.to(device)
        if with_graphs:
            model.use_cuda_graphs()
        return model

    def videos(self, count: int, first: int = 0) -> Videos:
        return Videos.of([self.clips[index % CLIPS] for index in range(first, first + count)])

    def captions(self, videos: int, each: int) -> Captions:
        """Lengths are spread like MSR-VTT's, around a mean of 9.3 words."""
        lengths = self._random.gamma(5, 1.86, videos * each).round().clip(1, self.max_words)
        size = len(self._vocabulary)
        words = [self._random.integers(UNK + 1, size, int(n)).tolist() for n in lengths]
        return Captions.of(np.arange(videos).repeat(each).tolist(), words)


def is_reduced(model: nn.Module) -> bool:
    """Whether it computes in 16 bits, and so agrees less closely from one device to another."""
    return any(weights.element_size() < 4 for weights in model.parameters())


def _tagged(words: Sequence[str]) -> TaggedCaption:
    return TaggedCaption(tuple(words), ("NOUN",) * len(words), ("NOUN",) * len(words))
