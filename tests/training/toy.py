"""A dataset that a tiny model learns in a second: the features spell out the caption."""

import json
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count, product
from pathlib import Path
from unittest import mock

import numpy as np

from posvc.datasets.clips import Clip
from posvc.datasets.corpus import read_corpus, write_corpus
from posvc.models.asgn.settings import AsgnSettings
from posvc.models.family import load_family
from posvc.models.gfn.settings import GfnSettings
from posvc.models.sa_lstm import SaLstmSettings
from posvc.models.transformer.settings import TransformerSettings
from posvc.settings.families import BUILT_IN
from posvc.settings.training import TrainingSettings
from posvc.store.features import write_feature_set
from posvc.text.tagged import TaggedCaption, write_tagged
from posvc.text.vocabulary import Vocabulary
from posvc.training.run import train

NOUNS, VERBS = ("cat", "dog", "fox"), ("running", "eating", "sleeping")
TAGS = {
    "a": ("ART", "DET"),
    "the": ("ART", "DET"),
    "is": ("VERB", "AUX"),
    "small": ("ADJ", "ADJ"),
    **dict.fromkeys(NOUNS, ("NOUN", "NOUN")),
    **dict.fromkeys(VERBS, ("VERB", "VERB")),
}
FORMS = ("a {} is {}", "a {} is {}", "the {} is {}", "a small {} is {}", "{} {}")

ASGN = AsgnSettings("asgn", 8, 4, 24, 8, 0.1, 0.1, True, "pos", ("NOUN", "VERB"))
GFN = GfnSettings(
    type="gfn",
    embedding_size=12,
    hidden_size=24,
    pos_hidden_size=8,
    attention_size=8,
    dropout=0.1,
    feature_dropout=0.1,
    alignment="resample",
    fusion="cross_gating",
    guidance="predicted",
)
SA_LSTM = SaLstmSettings("sa-lstm", 12, 24, 8, 0.1, 0.1)
TRANSFORMER = TransformerSettings("transformer", 2, 2, 16, 12, 0.1, 0.1, 0.5, 3, 0.1, 1.0, 1.0)
MODELS = {"asgn": ASGN, "gfn": GFN}
TRAINING = TrainingSettings("adam", 0.02, 30, 3, max_epochs=2, patience=100)


@dataclass(frozen=True)
class Toy:
    folder: Path

    @property
    def corpus(self):
        return self.folder / "corpus.json"

    @property
    def test_clips(self):
        return [clip.id for clip in read_corpus(self.corpus) if clip.split == "test"]

    @property
    def tagged(self):
        return self.folder / "tagged.json"

    @property
    def features(self):
        return [self.folder / stream / "index.json" for stream in ("noun", "verb")]

    def train(
        self,
        output,
        model,
        stage,
        start=None,
        seed=0,
        key="key",
        memory_mb=None,
        code=None,
        start_from=None,
        **changes,
    ):
        """Train a stage into `output`, with `changes` to the training settings."""
        settings = model.pos_stage() if stage == "pos" else model
        train(
            stage,
            code or BUILT_IN[model.type],
            settings,
            replace(TRAINING, **changes),
            seed,
            8,
            self.corpus,
            self.tagged,
            self.folder / "vocabulary.json",
            self.features,
            start,
            output,
            scratch_of(output),
            key,
            {"made by": "a test"},
            memory_mb,
            start_from,
        )
        return output


def family_of(settings):
    return load_family(BUILT_IN[settings.type])


def build_model(settings, widths, vocabulary_size):
    return family_of(settings).build(settings, widths, vocabulary_size)


class Killed(BaseException):
    pass


@contextmanager
def kill_at(owner, method, call):
    """Raise `Killed` in place of the given call of a method, counting from 1."""
    original, calls = getattr(owner, method), count(1)

    def mortal(*arguments):
        if next(calls) == call:
            raise Killed
        return original(*arguments)

    with mock.patch.object(owner, method, mortal):
        yield


def scratch_of(output):
    return output.with_name(f"{output.name}-scratch")


def stages_of(folder):
    return json.loads((folder / "history.json").read_text())["stages"]


def scores_of(folder):
    return [point["score"] for point in stages_of(folder)[-1]["points"]]


def tag(sentence):
    words = tuple(sentence.split())
    return TaggedCaption(words, *zip(*(TAGS[word] for word in words), strict=True))


def make_toy(folder, without=(), spoilt=()):
    """Clips in `without` have no features in one stream, and those in `spoilt` have NaN."""
    random = np.random.default_rng(0)
    clips, sequences, maps = [], ({}, {}), ({}, {})
    copies = ("train", "train", "train", "train", "val", "test")
    for (copy, split), noun, verb in product(enumerate(copies), NOUNS, VERBS):
        name = f"{noun}-{verb}-{copy}"
        clips.append(Clip(name, name, split, tuple(form.format(noun, verb) for form in FORMS)))
        for stream, (kind, width) in enumerate([(NOUNS.index(noun), 6), (VERBS.index(verb), 9)]):
            signal = (np.arange(width) % 3 == kind) + (np.nan if name in spoilt else 0)
            if not (stream and name in without):
                sequences[stream][name] = signal + random.normal(0, 0.1, (2 + copy % 2, width))
                maps[stream][name] = signal[:, None, None] + random.normal(0, 0.1, (width, 2, 2))

    toy = Toy(folder)
    tagged = {clip.id: list(map(tag, clip.captions)) for clip in clips}
    write_corpus(toy.corpus, clips)
    write_tagged(toy.tagged, "by look-up", tagged)
    everything = (caption for captions in tagged.values() for caption in captions)
    Vocabulary.from_captions(everything, 1).save(folder / "vocabulary.json")
    for index, *arrays in zip(toy.features, sequences, maps, strict=True):
        write_feature_set(index.parent, *arrays, {"name": index.parent.name}, {"weights": "none"})
    return toy
