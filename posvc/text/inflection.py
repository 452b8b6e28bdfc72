"""Telling that two words are forms of one, as "man" and "men" or "talks" and "talking" are."""

from functools import cache

from nltk.stem import PorterStemmer
from textblob.en.inflect import singularize

_STEMMER = PorterStemmer()


@cache
def stems(word: str) -> frozenset[str]:
    """Two forms of a word have one of these in common."""
    return frozenset({_STEMMER.stem(word), _STEMMER.stem(singularize(word))})
