import random

import pytest

from posvc.text.readable import as_sentence, readable
from posvc.text.tagging import words


@pytest.mark.parametrize(
    "text",
    ["a car's door isn't open", "they can't pay $5 or 20% & won't", "it's the 90's", "i'd've"],
)
def test_a_caption_reads_as_it_was_written(text):
    assert readable(words(text)) == text


def test_scoring_finds_the_same_words_again():
    pool, draw = words("a dog's t-shirt isn't 3.5 $ % # & café"), random.Random(0)
    for _ in range(500):
        written = words(readable(draw.choices(pool, k=6)))
        assert words(readable(written)) == written


def test_a_subtitle_is_a_sentence():
    assert as_sentence("élan's car stops") == "Élan's car stops."
