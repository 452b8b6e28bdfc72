"""Starting from a finished model: its vocabulary and its weights grow by the new words."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor

from posvc.errors import PosvcError
from posvc.models.folder.recipe import read_vocabulary
from posvc.models.folder.trained import read_weights
from posvc.models.interface import CaptionModel
from posvc.settings.training import Stage
from posvc.text.vocabulary import Vocabulary

Tokens = Sequence[str]  # by id


def vocabularies(folder: Path, counted: Vocabulary) -> tuple[Vocabulary, Vocabulary]:
    """The finished model's, and that with the words of `counted` after it and both their counts."""
    old = read_vocabulary(folder)
    tag_counts = {
        word: dict(Counter(old.tag_counts.get(word)) + Counter(counted.tag_counts.get(word)))
        for word in old.tag_counts | counted.tag_counts
    }
    templates = Counter(old.templates) + Counter(counted.templates)
    words = tuple(dict.fromkeys([*old.words, *counted.words]))
    return old, Vocabulary(words, tag_counts, dict(templates.most_common()))


def continued_model(
    folder: Path, build: Callable[[int], CaptionModel], stage: Stage, old: Tokens, new: Tokens
) -> CaptionModel:
    """The model in `folder`, for the `new` tokens. `build` makes one for so many tokens.

    No family says where its words lie: they lie along each axis that grows with their number.
    """
    finished = build(len(old))
    built = {name: weight.shape for name, weight in finished.state_dict().items()}
    load = finished.load_pos_stage if stage == "pos" else finished.load_state_dict
    try:
        load(read_weights(folder))
    except RuntimeError as error:
        raise PosvcError(
            f"The weights in {folder} do not fit this experiment. With 'start_from', "
            "'architecture' may change only what leaves their shapes alone, such as dropout. "
            f"Remove the other changes, also those that come by 'like'.\n{str(error)[:500]}"
        ) from error
    if old == new:
        return finished
    network, larger = build(len(new)), build(len(old) + len(new)).state_dict()
    ids = {token: index for index, token in enumerate(old)}
    sources = {index: ids[token] for index, token in enumerate(new) if token in ids}
    weights = network.state_dict()
    for name, weight in finished.state_dict().items():
        for axis, size in enumerate(larger[name].shape):
            if size != built[name][axis]:
                weight = _regrown(weight, axis, weights[name].shape[axis], sources)
        weights[name] = weight
    network.load_state_dict(weights)
    return network


def take_pos_part(network: CaptionModel, weights: Mapping[str, Tensor]) -> None:
    """Unlike `load_pos_stage`, this seeds no other part from it, since those are trained."""
    own = {k: v for k, v in weights.items() if k.partition(".")[0] in network.pos_modules()}
    network.load_state_dict({**network.state_dict(), **own})


def _regrown(weight: Tensor, axis: int, size: int, sources: Mapping[int, int]) -> Tensor:
    """A new word starts as the mean of the old ones, so the model begins by writing as before."""
    mean = weight.double().mean(axis, keepdim=True).to(weight.dtype)
    rows = torch.tensor([sources.get(index, weight.shape[axis]) for index in range(size)])
    return torch.cat([weight, mean], axis).index_select(axis, rows)
