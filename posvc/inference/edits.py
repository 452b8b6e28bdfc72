"""The edits of GFN's section 4.6, and how much of a caption's meaning outlasts one."""

from collections.abc import Callable
from statistics import fmean
from typing import NamedTuple

from posvc.inference.request import Edit, Opening
from posvc.inference.writer import Tags
from posvc.text.inflection import stems
from posvc.text.tagged import TaggedCaption

_CONTENT = ("NOUN", "PROPN", "VERB", "ADJ")  # universal tags, which set "is" apart as AUX


class Change(NamedTuple):
    opening: Opening
    positions: tuple[int, ...]  # of the tags that the edit set, from 0


def add_adjective(tags: Tags) -> Change:
    """Before the first noun."""
    return _change(Edit(_first("NOUN", tags), "ADJ", insert=True), tags)


def there_is(tags: Tags) -> Change:
    return Change(Opening(("ADV", "VERB")), (0, 1))


def article_to_number(tags: Tags) -> Change:
    """In place of the first article. With none, the number opens the caption."""
    return _change(Edit(_first("ART", tags), "NUM", insert="ART" not in tags), tags)


# Each reads the tags of the unasked caption.
EDITS: dict[str, Callable[[Tags], Change]] = {
    "add an adjective": add_adjective,
    "there is": there_is,
    "article to number": article_to_number,
}


def kept_share(before: TaggedCaption, after: TaggedCaption) -> float | None:
    """Of the nouns, main verbs and adjectives in `before`, if any, the share still in `after`."""
    content = {
        word for word, tag in zip(before.words, before.universal, strict=True) if tag in _CONTENT
    }
    said = {stem for word in after.words for stem in stems(word)}
    return fmean(bool(stems(word) & said) for word in content) if content else None


def _change(edit: Edit, tags: Tags) -> Change:
    return Change(edit.opening(tags), (edit.position - 1,))


def _first(tag: str, tags: Tags) -> int:
    return tags.index(tag) + 1 if tag in tags else 1
