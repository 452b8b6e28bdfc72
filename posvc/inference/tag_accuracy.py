"""How well a model predicts the tag of the next word (ASGN's Figure 3)."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from pycocoevalcap.bleu.bleu import Bleu

from posvc.datasets.clips import Split
from posvc.errors import PosvcError
from posvc.files import write_versioned
from posvc.inference.examples import Examples, captions_of, tagged_splits
from posvc.inference.features import FeatureStreams
from posvc.inference.folder import TrainedModel, load_model

TAG_ACCURACY_VERSION = 1
CAPTIONS_PER_BATCH = 512

Pair = tuple[list[int], list[int]]  # a caption's predicted tags, and its own


def measure_tags(
    model: Path, corpus: Path, tagged: Path, features: Sequence[Path], split: Split, output: Path
) -> None:
    """Predict each tag of each reference, the closing one too, from what comes before it."""
    trained = load_model(model, trust_code=True)
    if not trained.model.pos_modules():
        raise PosvcError(f"{model} predicts no tags. Choose an experiment that has a POS stage.")
    source = trained.open_features(features)
    (captions,) = tagged_splits(corpus, tagged, source, [split])
    limit = trained.recipe.max_words
    examples = Examples.encode(captions, trained.vocabulary, trained.model, limit)
    scores = tag_scores(list(_predict(trained, source, examples)))
    facts = {"split": split, "stage": trained.recipe.stage, "clips": len(captions)}
    write_versioned(output, "tag-accuracy", TAG_ACCURACY_VERSION, {**facts, **scores})


def tag_scores(pairs: Sequence[Pair]) -> dict[str, float]:
    """Accuracy over positions, and corpus BLEU with each caption's own tags as its reference."""
    predicted, expected = zip(*pairs, strict=True)
    bleu, _ = Bleu(4).compute_score(_sentences(expected), _sentences(predicted), verbose=0)
    return {
        "accuracy": float(np.mean(np.concatenate(predicted) == np.concatenate(expected))),
        **{f"Bleu_{order}": bleu[order - 1] for order in (2, 3, 4)},
    }


@torch.no_grad()
def _predict(trained: TrainedModel, source: FeatureStreams, examples: Examples) -> Iterator[Pair]:
    for groups in examples.in_order(CAPTIONS_PER_BATCH):
        videos = source.videos([group.clip for group in groups]).to(trained.device)
        logits = trained.model.tag_logits(videos, captions_of(groups).to(trained.device))
        expected = [example.tags for group in groups for example in group.examples]
        predicted = logits.argmax(-1).cpu().split([len(tags) for tags in expected])
        yield from zip((tags.tolist() for tags in predicted), expected, strict=True)


def _sentences(rows: Sequence[list[int]]) -> dict[int, list[str]]:
    return {index: [" ".join(map(str, tags))] for index, tags in enumerate(rows)}
