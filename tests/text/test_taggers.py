import os

import pytest

from posvc.errors import PosvcError
from posvc.settings.corpus import TaggerSettings
from posvc.text.taggers import Tagger, fetch_tagger, load_tagger, tagger_problem
from tests.text.treebank import accuracy


@pytest.fixture(scope="module")
def spacy_tagger():
    if not os.environ.get("POSVC_SPACY_MODEL"):
        pytest.skip("POSVC_SPACY_MODEL does not name spaCy's English model")
    return load_tagger(TaggerSettings("spacy", os.environ["POSVC_SPACY_MODEL"]))


def test_each_distinct_sentence_is_tagged_once():
    asked = []

    def backend(sentences):
        asked.extend(sentences)
        return [[(word.upper(), "") for word in words] for words in sentences]

    tagged = Tagger("echo", False, backend).tag([["dt", "nn"], [], ["vb"], ["dt", "nn"]])
    assert [caption.coarse for caption in tagged] == [
        ("ART", "NOUN"),
        (),
        ("VERB",),
        ("ART", "NOUN"),
    ]
    assert sorted(asked) == [("dt", "nn"), ("vb",)]


def test_textblob_on_the_treebank(data):
    gfn, asgn = accuracy(load_tagger(TaggerSettings("textblob")), data, 2001)
    assert gfn > 0.89
    assert asgn > 0.78  # Penn tags alone do not get past 0.76


def test_spacy_on_the_treebank(spacy_tagger, data):
    gfn, asgn = accuracy(spacy_tagger, data, 400)
    assert gfn > 0.93
    assert asgn > 0.89


def test_spacy_reads_context(spacy_tagger):
    verb, noun = spacy_tagger.tag([["she", "talks", "to", "him"], ["the", "talks", "failed"]])
    assert (verb.coarse[1], noun.coarse[1]) == ("VERB", "NOUN")
    assert spacy_tagger.name.startswith("spaCy en_")


@pytest.mark.parametrize(
    ("kind", "cure"), [("spacy", "spacy download"), ("stanza", "stanza.download")]
)
def test_a_missing_model_is_named_with_its_cure(tmp_path, kind, cure):
    settings = TaggerSettings(kind, str(tmp_path / "model"))
    assert str(tmp_path / "model") in tagger_problem(settings)
    for attempt in (load_tagger, fetch_tagger):
        with pytest.raises(PosvcError, match=cure):
            attempt(settings)


@pytest.mark.slow
def test_a_spacy_model_needs_penn_tags_but_no_universal_ones(tmp_path):
    import spacy

    nlp = spacy.blank("en")
    nlp.to_disk(tmp_path / "blank")
    with pytest.raises(PosvcError, match="gives no Penn tags"):
        load_tagger(TaggerSettings("spacy", str(tmp_path / "blank"))).tag([["dogs"]])
    nlp.add_pipe("attribute_ruler").add([[{"ORTH": "dogs"}]], {"TAG": "NNS"})
    nlp.to_disk(tmp_path / "penn")
    (tagged,) = load_tagger(TaggerSettings("spacy", str(tmp_path / "penn"))).tag([["dogs"]])
    assert (tagged.coarse, tagged.universal) == (("NOUN",), ("NOUN",))


@pytest.mark.slow
def test_any_failure_of_stanzas_download_gets_the_cure(tmp_path, monkeypatch):
    def download(*_, **__):
        raise RuntimeError("CAS service error")  # as Xet reports a cut connection

    monkeypatch.setattr("stanza.download", download)
    monkeypatch.setenv("POSVC_HOME", str(tmp_path))
    with pytest.raises(PosvcError, match=r"CAS service error.*copy that folder"):
        fetch_tagger(TaggerSettings("stanza"))
