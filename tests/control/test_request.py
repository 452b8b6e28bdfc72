import pytest

from posvc.errors import PosvcError
from posvc.inference.request import UNASKED, Edit, Request, parse_request


@pytest.mark.parametrize(
    ("text", "tags", "whole"),
    [
        ("NUM NOUN VERB", ("NUM", "NOUN", "VERB"), True),
        ("  num, Noun\tverb ", ("NUM", "NOUN", "VERB"), True),
        ("adv verb ...", ("ADV", "VERB"), False),
        ("adv verb...", ("ADV", "VERB"), False),
        ("adv verb \N{HORIZONTAL ELLIPSIS} ", ("ADV", "VERB"), False),
    ],
)
def test_templates_and_prefixes_are_read_as_people_type_them(text, tags, whole):
    assert parse_request(text) == Request(tags, whole)


def test_nothing_and_an_empty_prefix_ask_for_nothing():
    assert parse_request() == parse_request("...") == UNASKED


def test_edits_are_ordered_from_left_to_right():
    request = parse_request(replace=["4=verb"], insert=[" 2 = adj"])
    assert request.edits == (Edit(2, "ADJ", insert=True), Edit(4, "VERB", insert=False))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"pos": "ART NOUM"}, "'NOUM' is not a tag. Choose from: VERB, NOUN, .*UNK\\.$"),
        ({"pos": "NOUN EOS"}, "'EOS' is not a tag"),
        ({"pos": " "}, "No tags"),
        ({"pos": "ART ... VERB"}, "can only end"),
        ({"replace": ["ADJ"]}, "2=ADJ"),
        ({"replace": ["0=ADJ"]}, "from 1"),
        ({"insert": ["2=BIG"]}, "'BIG' is not a tag"),
        ({"pos": "ART NOUN", "insert": ["2=ADJ"]}, "not both"),
        ({"pos": "ART NOUN", "diverse": 3}, "room to differ"),
        ({"diverse": 0}, "1 to 50"),
        ({"diverse": 10**9}, "1 to 50"),
    ],
)
def test_a_bad_request_names_its_cure(arguments, message):
    with pytest.raises(PosvcError, match=message):
        parse_request(**arguments)


@pytest.mark.parametrize(
    ("edit", "prefix"),
    [
        (Edit(1, "NUM", insert=False), "NUM"),
        (Edit(3, "ADJ", insert=False), "ART NOUN ADJ"),
        (Edit(2, "ADJ", insert=True), "ART ADJ NOUN"),
        (Edit(4, "ADV", insert=True), "ART NOUN VERB ADV"),
    ],
)
def test_an_edit_settles_the_tags_up_to_itself(edit, prefix):
    assert edit.prefix(("ART", "NOUN", "VERB")) == tuple(prefix.split())


def test_an_edit_past_the_end_shows_the_tags():
    with pytest.raises(PosvcError, match=r"ART NOUN\. Choose one from 1 to 2"):
        Edit(3, "ADJ", insert=False).prefix(("ART", "NOUN"))
