"""What a user may ask of a caption's syntax."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from posvc.errors import PosvcError
from posvc.text.tagsets import WORD_TAGS, parse_tags

MOST_DIVERSE = 50


class Opening(NamedTuple):
    """The tags that an edited caption begins with."""

    tags: tuple[str, ...]
    covers: int | None = None  # how many of the caption's own they stand for, if that is known


@dataclass(frozen=True)
class Edit:
    """One change to a sequence of tags, after which the POS generator goes on (section 4.6)."""

    position: int  # from 1
    tag: str
    insert: bool

    def prefix(self, tags: tuple[str, ...]) -> tuple[str, ...]:
        """What is settled of the edited `tags`. An insertion keeps the tag that it pushes on."""
        last = len(tags) + self.insert
        if self.position > last:
            raise PosvcError(
                f"There is no position {self.position} in the tags {' '.join(tags)}. "
                f"Choose one from 1 to {last}."
            )
        pushed = tags[self.position - 1 : self.position] if self.insert else ()
        return (*tags[: self.position - 1], self.tag, *pushed)

    def opening(self, tags: tuple[str, ...]) -> Opening:
        return Opening(self.prefix(tags), self.position)


@dataclass(frozen=True)
class Request:
    """By default, nothing is asked."""

    tags: tuple[str, ...] = ()
    whole: bool = False  # `tags` is the whole template, not its beginning
    edits: tuple[Edit, ...] = ()  # from left to right
    strict: bool = False
    diverse: int | None = None


UNASKED = Request()


def parse_request(
    pos: str | None = None,
    replace: Sequence[str] = (),
    insert: Sequence[str] = (),
    strict: bool = False,
    diverse: int | None = None,
) -> Request:
    """Read a template ("NUM NOUN VERB"), a prefix ("ADV VERB ...") or edits ("2=ADJ")."""
    tags, whole = ((), False) if pos is None else _parse_template(pos)
    edits = [_parse_edit(text, False) for text in replace]
    edits += [_parse_edit(text, True) for text in insert]
    if edits and pos is not None:
        raise PosvcError("Give either tags or edits of the predicted tags, not both.")
    if diverse is not None and not 1 <= diverse <= MOST_DIVERSE:
        raise PosvcError(f"Ask for 1 to {MOST_DIVERSE} diverse captions, not {diverse}.")
    if diverse is not None and (whole or edits):
        raise PosvcError(
            "Diverse captions need room to differ in syntax. "
            "Give no tags and no edits, or a prefix that ends in '...'."
        )
    edits.sort(key=lambda edit: edit.position)
    return Request(tags, whole, tuple(edits), strict, diverse)


def _parse_template(text: str) -> tuple[tuple[str, ...], bool]:
    written = text.replace("\N{HORIZONTAL ELLIPSIS}", "...").strip()
    body = written.removesuffix("...")
    if "..." in body:
        raise PosvcError(f"'...' can only end the tags. Remove what follows it in '{text}'.")
    tags = parse_tags(body, WORD_TAGS)
    if body == written and not tags:
        raise PosvcError(f"No tags were given. Choose from: {', '.join(WORD_TAGS)}.")
    return tags, body == written


def _parse_edit(text: str, insert: bool) -> Edit:
    match = re.fullmatch(r"\s*([1-9][0-9]{0,5})\s*=\s*(\w+)\s*", text)
    if not match:
        raise PosvcError(
            f"Cannot read the edit '{text}'. Write a position from 1 and a tag: 2=ADJ."
        )
    return Edit(int(match[1]), parse_tags(match[2], WORD_TAGS)[0], insert)
