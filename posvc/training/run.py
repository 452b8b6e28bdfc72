"""One stage of one model, from the files of a dataset to a model folder."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import psutil
import torch

from posvc.machine.memory import keep_freed_memory
from posvc.models.family import load_family
from posvc.models.features import FeatureStreams
from posvc.models.folder.history import read_history, write_history
from posvc.models.folder.recipe import ModelRecipe, read_recipe
from posvc.models.folder.trained import best_device, on_checkpoint, read_weights, save_model
from posvc.models.interface import TrainingClips
from posvc.settings.families import ModelSettings, family_file
from posvc.settings.training import Stage, TrainingSettings
from posvc.text.vocabulary import Vocabulary
from posvc.training.diagnosis import diagnose
from posvc.training.examples import tagged_splits
from posvc.training.loop import Trainer
from posvc.training.objectives import OBJECTIVES
from posvc.training.start import continued_model, take_pos_part, vocabularies


def train(
    stage: Stage,
    family: str,
    model: Mapping[str, Any] | ModelSettings,
    training: TrainingSettings,
    seed: int,
    max_words: int,
    corpus: Path,
    tagged: Path,
    vocabulary: Path,
    features: Sequence[Path],
    start: Path | None,
    output: Path,
    scratch: Path,
    key: str,
    provenance: Mapping[str, object],
    memory_mb: int | None = None,
    start_from: Path | None = None,
) -> None:
    """`start` is the folder of the stage before. `scratch` resumes under the same `key` only.

    `start_from` is a finished model's folder, which every stage of its heir is given.
    `family` is the experiment's `family_code`. `model` may be the settings' JSON, as a mapping.
    Features are held in up to half of `memory_mb`, or of the free memory. The rest stay on disk.
    """
    memory = psutil.virtual_memory().available if memory_mb is None else memory_mb * 2**20
    kind, file = load_family(family), family_file(family)
    settings, source = kind.read_settings(model), file.read_bytes() if file else None
    clips = FeatureStreams(features, kind.reads, cache_bytes=memory // 2)
    kind = on_checkpoint(kind, clips.streams)
    train_split, val_split = tagged_splits(corpus, tagged, clips, ("train", "val"))
    counted = Vocabulary.load(vocabulary)
    if kind.every_word:
        counted = Vocabulary.from_captions(chain.from_iterable(train_split.values()), 1)
    if start_from:
        inherited, counted = vocabularies(start_from, counted)
        provenance = {**provenance, "start_from": read_recipe(start_from).provenance}
    words = kind.tokenizer(settings, counted)
    recipe = ModelRecipe(
        asdict(settings), stage, seed, max_words, clips.streams, provenance, bool(file)
    )
    device = best_device()
    keep_freed_memory()

    torch.manual_seed(seed)
    build = partial(kind.build, settings, [stream.width for stream in clips.streams])
    if start_from and stage != "scst":
        tokens = kind.tokenizer(settings, inherited).words, words.words
        network = continued_model(start_from, build, stage, *tokens)
        if start:
            take_pos_part(network, read_weights(start))
    else:
        network = build(len(words))
        if start:
            load = network.load_pos_stage if stage == "xe" else network.load_state_dict
            load(read_weights(start))
    if stage == "xe":
        videos = (each for _, each in clips.batches(list(train_split), torch.device("cpu")))
        recipes = [stream.recipe for stream in clips.streams]
        network.study(TrainingClips(videos, list(train_split.values()), words, recipes))
    network.to(device)
    if device.type == "cuda":
        network.use_cuda_graphs()
    objective = OBJECTIVES[stage](
        network, training, clips, words, max_words, train_split, val_split
    )
    trainer = Trainer(objective, seed, scratch, key)
    with _arithmetic(device):
        progress = trainer.run()

    summary = {
        "stage": stage,
        "training": training,
        "clips": {"train": len(train_split), "val": len(val_split)},
        "metric": objective.metric,
        "best_step": progress.best.step,
        "seconds": progress.seconds,
        "device": torch.cuda.get_device_name() if device.type == "cuda" else "cpu",
        "points": [point._asdict() for point in progress.points],
        "diagnostics": diagnose(objective),
    }
    write_history(output, [*(read_history(start) if start else []), summary])
    save_model(output, network.state_dict(), counted, recipe, source)
    trainer.checkpoint.path.unlink(missing_ok=True)


@contextmanager
def _arithmetic(device: torch.device) -> Iterator[None]:
    """On the CPU, sum in a fixed order, so that a resumed run is exact. On a GPU, use TF32."""
    mode, precision = torch.get_deterministic_debug_mode(), torch.get_float32_matmul_precision()
    if device.type == "cuda":
        torch.set_float32_matmul_precision("high")
    else:
        torch.set_deterministic_debug_mode("error")
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(mode)
        torch.set_float32_matmul_precision(precision)
