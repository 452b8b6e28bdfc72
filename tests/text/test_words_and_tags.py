import pytest
from hypothesis import given
from hypothesis import strategies as st

from posvc.datasets.annotations import has_words
from posvc.errors import PosvcError
from posvc.text.tagging import words
from posvc.text.tagsets import COARSE_TAGS, UNIVERSAL_TAGS, coarse_tag, parse_tags


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        (" A Man,\r\nwalking.", "a man walking"),
        ("The man\u2019s dog doesn't 'bark'", "the man 's dog does n't bark"),
        ("a T-shirt -- for $3.50 & up_", "a t-shirt for $ 3.50 & up"),
        ("cafe\u0301 <unk> |||", "café unk"),
    ],
)
def test_words(caption, expected):
    assert words(caption) == tuple(expected.split())


@given(st.text())
def test_a_caption_that_the_readers_accept_has_words(caption):
    assert words(caption) or not has_words(caption)
    assert " ".join(words(caption)).split() == list(words(caption))


def test_the_tag_sets_have_the_papers_sizes():
    assert (len(set(COARSE_TAGS)), len(set(UNIVERSAL_TAGS))) == (14, 17)


def test_penn_tags_map_to_gfns():
    penn = "EX VBZ NNPS JJR WRB CC POS PRP$ TO PDT MD RP CD : UH FW"
    expected = "ADV VERB NOUN ADJ ADV CONJ PRON PRON PREP ART AUX PRT NUM SYM UNK UNK"
    assert " ".join(map(coarse_tag, penn.split())) == expected


def test_tags_are_read_in_any_case():
    assert parse_tags(" num, Noun  VERB") == ("NUM", "NOUN", "VERB")
    with pytest.raises(PosvcError, match=r"'det' is not a tag.*ART"):
        parse_tags("det noun")
