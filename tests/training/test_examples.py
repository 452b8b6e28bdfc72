from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posvc.models.asgn.model import Asgn
from posvc.models.gfn.model import Gfn
from posvc.text.vocabulary import UNK, Vocabulary
from posvc.training.examples import Example, Examples, captions_of
from posvc.training.schedule import epoch_batches
from tests.training.toy import tag


def examples_of(lengths):
    """Each caption's words spell its clip and its number."""
    return Examples(
        {
            str(clip): [Example([100 * clip + n] * size, [0] * (size + 1)) for n, size in each]
            for clip, each in enumerate(map(enumerate, lengths))
        }
    )


@given(
    lengths=st.lists(st.lists(st.integers(1, 9), min_size=1, max_size=9), min_size=1, max_size=30),
    per_video=st.integers(1, 5),
    spare=st.integers(0, 9),
    by_length=st.booleans(),
)
def test_an_epoch_holds_every_caption_once_beside_its_clip(lengths, per_video, spare, by_length):
    examples = examples_of(lengths)
    seen = Counter()
    for groups in epoch_batches(examples, per_video + spare, per_video, [0], by_length):
        captions = captions_of(groups)
        assert len(captions.video) <= per_video + spare
        assert captions.video.bincount().max() <= per_video
        for row, word in zip(captions.video.tolist(), captions.words[:, 0].tolist(), strict=True):
            assert groups[row].clip == str(word // 100)
            seen[word] += 1
    assert seen == Counter(e.words[0] for each in examples.by_clip.values() for e in each)


def test_batches_waste_little_padding_and_change_with_the_seed_alone():
    lengths = np.random.default_rng(0).gamma(5, 1.9, (300, 20)).clip(1, 28).astype(int)
    examples = examples_of(lengths.tolist())
    batches = epoch_batches(examples, 64, 4, [0, 0])
    masks = [captions_of(groups).mask for groups in batches]
    assert sum(mask.sum() for mask in masks) > 0.8 * sum(mask.numel() for mask in masks)
    assert np.median([len(groups) for groups in batches]) == 16
    assert (
        batches == epoch_batches(examples, 64, 4, [0, 0]) != epoch_batches(examples, 64, 4, [0, 1])
    )


def test_random_batches_mix_lengths_as_chance_does():
    lengths = np.random.default_rng(0).integers(1, 20, (300, 20))
    batches = epoch_batches(examples_of(lengths.tolist()), 64, 4, [0], by_length=False)
    groups = [[len(e.words) for e in group.examples] for batch in batches for group in batch]
    means = [captions_of(batch).lengths.float().mean() for batch in batches[:-1]]
    assert np.var(groups, axis=1, ddof=1).mean() == pytest.approx(lengths.var(), rel=0.1)
    assert np.var(means) == pytest.approx(lengths.var() / 64, rel=0.4)


def test_long_captions_are_cut_and_end_in_each_models_own_tag():
    vocabulary = Vocabulary.from_captions([tag("a cat is running")], 1)
    tagged = {"clip": [tag("a dog is running")]}
    for model, names in [(Gfn, "ART NOUN VERB EOS"), (Asgn, "DET NOUN AUX PUNCT")]:
        (example,) = Examples.encode(tagged, vocabulary, model, max_words=3).by_clip["clip"]
        assert example.words == [vocabulary.words.index("a"), UNK, vocabulary.words.index("is")]
        assert [model.tags.names[index] for index in example.tags] == names.split()
