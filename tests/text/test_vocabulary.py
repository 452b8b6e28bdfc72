import pytest

from posvc.datasets.clips import Clip
from posvc.datasets.corpus import write_corpus
from posvc.errors import PosvcError
from posvc.settings.corpus import TaggerSettings
from posvc.text.tagged import TaggedCaption, read_tagged, tagger_name
from posvc.text.tagging import tag_corpus
from posvc.text.vocabulary import BOS, EOS, PAD, UNK, Vocabulary, build_vocabulary


@pytest.fixture
def files(tmp_path):
    corpus, tagged = tmp_path / "corpus.json", tmp_path / "tagged.json"
    clips = [
        Clip("a", "a", "train", ("There is a dog.", "A dog is running")),
        Clip("b", "b", "train", ("a cat is running",)),
        Clip("c", "c", "val", ("two cat cat zebras",)),
    ]
    write_corpus(corpus, clips)
    tag_corpus(corpus, TaggerSettings("textblob"), tagged)
    return corpus, tagged


def test_tags_line_up_with_each_clips_words(files):
    tagged = read_tagged(files[1])
    assert [len(captions) for captions in tagged.values()] == [2, 1, 1]
    assert tagged["a"][0] == TaggedCaption(
        ("there", "is", "a", "dog"), ("ADV", "VERB", "ART", "NOUN"), ("PRON", "AUX", "DET", "NOUN")
    )
    assert tagger_name(files[1]).startswith("TextBlob ")


def test_only_the_train_split_is_counted(files, tmp_path):
    build_vocabulary(*files, 2, tmp_path / "vocabulary.json")
    vocabulary = Vocabulary.load(tmp_path / "vocabulary.json")
    assert vocabulary.words[4:] == ("a", "is", "dog", "running")
    assert vocabulary.tag_counts["is"] == {"VERB": 3}
    assert list(vocabulary.templates.items()) == [
        (("ART", "NOUN", "VERB", "VERB"), 2),
        (("ADV", "VERB", "ART", "NOUN"), 1),
    ]
    assert vocabulary.encode(["a", "cat"]) == [4, UNK]
    assert vocabulary.decode([BOS, 4, PAD, 6, EOS, 5]) == ["a", "dog"]


def test_a_vocabulary_with_no_words_is_refused(files, tmp_path):
    with pytest.raises(PosvcError, match="Lower min_count"):
        build_vocabulary(*files, 4, tmp_path / "vocabulary.json")
