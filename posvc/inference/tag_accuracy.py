"""How well a model predicts the tag of the next word (ASGN's Figure 3)."""

from collections.abc import Iterator, Sequence
from operator import eq
from pathlib import Path

import torch
from pycocoevalcap.bleu.bleu import Bleu

from posvc.datasets.clips import Split
from posvc.errors import PosvcError
from posvc.inference.stored import write_tag_accuracy
from posvc.models.batch import Captions, Videos
from posvc.models.features import FeatureStreams
from posvc.models.folder.trained import TrainedModel, load_model
from posvc.search.simple import greedy
from posvc.training.examples import Examples, captions_of, tagged_splits

CAPTIONS_PER_BATCH = 512

Tags = list[int]  # of one caption, the closing one too
Pair = tuple[Tags, Sequence[Tags]]  # predicted tags, and those of the references to compare with


def measure_tags(
    model: Path, corpus: Path, tagged: Path, features: Sequence[Path], split: Split, output: Path
) -> None:
    """Predict tags from the references' words and, under `own_words`, from the model's own."""
    trained = load_model(model, trust_code=True)
    if not trained.model.pos_modules():
        raise PosvcError(f"{model} predicts no tags. Choose an experiment that has a POS stage.")
    source = trained.open_features(features)
    (captions,) = tagged_splits(corpus, tagged, source, [split])
    limit = trained.recipe.max_words
    examples = Examples.encode(captions, trained.vocabulary, trained.model, limit)
    scores: dict[str, object] = {**tag_scores(list(_from_references(trained, source, examples)))}
    if trained.recipe.stage != "pos":  # which writes no words
        scores["own_words"] = tag_scores(list(_from_own_words(trained, source, examples)))
    facts = {"split": split, "stage": trained.recipe.stage, "clips": len(captions)}
    write_tag_accuracy(output, {**facts, **scores})


def tag_scores(pairs: Sequence[Pair]) -> dict[str, float]:
    """Accuracy over every position of every reference, and corpus BLEU."""
    right = sum(sum(map(eq, predicted, tags)) for predicted, expected in pairs for tags in expected)
    references = {index: list(map(_text, expected)) for index, (_, expected) in enumerate(pairs)}
    candidates = {index: [_text(predicted)] for index, (predicted, _) in enumerate(pairs)}
    bleu, _ = Bleu(4).compute_score(references, candidates, verbose=0)
    return {
        "accuracy": right / sum(len(tags) for _, expected in pairs for tags in expected),
        **{f"Bleu_{order}": bleu[order - 1] for order in (2, 3, 4)},
    }


def _from_references(
    trained: TrainedModel, source: FeatureStreams, examples: Examples
) -> Iterator[Pair]:
    for groups in examples.in_order(CAPTIONS_PER_BATCH):
        videos = source.videos([group.clip for group in groups]).to(trained.device)
        expected = ([example.tags] for group in groups for example in group.examples)
        yield from zip(_likeliest(trained, videos, captions_of(groups)), expected, strict=True)


@torch.no_grad()
def _from_own_words(
    trained: TrainedModel, source: FeatureStreams, examples: Examples
) -> Iterator[Pair]:
    """With a beam of 1, as in the paper, and against all of a clip's references."""
    for clips, videos in source.batches(list(examples.by_clip), trained.device):
        words = greedy(trained.model.decoder(videos), trained.recipe.max_words)
        predicted = _likeliest(trained, videos, Captions.of(range(len(clips)), words))
        expected = ([example.tags for example in examples.by_clip[clip]] for clip in clips)
        yield from zip(predicted, expected, strict=True)


@torch.no_grad()
def _likeliest(trained: TrainedModel, videos: Videos, captions: Captions) -> list[Tags]:
    tags = trained.model.tag_logits(videos, captions.to(trained.device)).argmax(-1).cpu()
    return [each.tolist() for each in tags.split(captions.lengths.tolist())]


def _text(tags: Tags) -> str:
    return " ".join(map(str, tags))
