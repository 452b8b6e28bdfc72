"""Which of an entry's fields hold the clip, the caption, the split and the span."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self

PAIR, _OWN = ("id", "caption"), ("video", "caption")

# Names are compared in lower case, without their punctuation. A group that follows a bar counts
# only if no earlier one is there: beside `video_id`, an `id` numbers the captions.
_PREDICTED = "prediction pred predcaption"
_NAMES = {
    "id": "videoid imageid imgid clipid vid vidid video clip videoname clipname vidname"
    "| videopath videofile filename file path image | id | name key | index",
    "caption": "caption captions sentence sentences encap description descriptions cap caps desc "
    f"text texts raw | reference references refs goldcaption {_PREDICTED} | answer annotations",
    "split": "split | subset | set | partition",
    "start": "start | starttime | startsec | startseconds",
    "end": "end | endtime | endsec | endseconds",
    "span": "timestamps | timestamp | segment",
    "duration": "duration",
    "rank": "rank",
}


@dataclass(frozen=True)
class Fields:
    """By role, the field that the user named ('' for none), and the option that names it."""

    named: Mapping[str, str | None] = field(default_factory=dict)
    options: Mapping[str, str] = field(default_factory=dict)
    predicted: bool = False  # then `caption` beside `prediction` may well be the reference

    def alone(self, *roles: str) -> Self:
        """Read nothing but the id, the caption and `roles`."""
        others = dict.fromkeys(_NAMES.keys() - {*PAIR, *roles}, "")
        return replace(self, named={**self.named, **others})

    def exact(self, names: Collection[str]) -> list[str]:
        """The id's and the caption's column, if this row is a header with just those names."""
        pair = [self.named.get(role) or own for role, own in zip(PAIR, _OWN, strict=True)]
        return pair if set(pair) <= set(names) else []

    def likely(self, names: Collection[str]) -> list[str]:
        """The same by any usual name, so that a header is found even if an option is mistyped."""
        found = [_find(names, role, self.named.get(role)) or _find(names, role) for role in PAIR]
        return [each[0] for each in found] if all(found) else []

    def find(self, names: Collection[str], is_table: bool, is_inner: bool) -> dict[str, list[str]]:
        """The candidates for each role. A format's usual pair is meant wherever it is whole."""
        pair = _OWN if is_table else ("image_id", "caption")
        meant = dict(zip(PAIR, pair, strict=True)) if set(pair) <= set(names) else {}
        if meant and is_table:  # The further columns of posvc's own table may have any name.
            meant = {role: role * (role in names) for role in _NAMES} | meant | {"span": ""}
        meant |= {role: name for role, name in self.named.items() if name is not None}
        found = {role: _find(names, role, meant.get(role)) for role in _NAMES}
        if is_inner:  # The named field has been found further out.
            found["caption"] = found["caption"] or _find(names, "caption")
        elif self.predicted and not self.named.get("caption"):
            rivals = [name for name in names if _bare(name) in _PREDICTED.split()]
            found["caption"] = list(dict.fromkeys(found["caption"] + rivals))
        return {role: each for role, each in found.items() if each}

    def lacking(self, role: str, names: Collection[str]) -> ValueError:
        named, option = self.named.get(role), self.options.get(role)
        what = f"'{named}'" if named else f"with a usual name for the {role}"
        cure = f"Name the right one with {option}" if option else f"Rename the right one '{role}'"
        listed = ", ".join(list(filter(None, names))[:20]) or "none"
        return ValueError(f"there is no field {what}. The fields are: {listed}. {cure}.")

    def ambiguous(self, role: str, names: Collection[str]) -> ValueError:
        cure = f"Choose with {self.options[role]}" if self.options else "Remove all but one"
        return ValueError(f"the {role} could be {' or '.join(map(repr, names))}. {cure}.")


USUAL = Fields()


@lru_cache(maxsize=1024)
def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _find(names: Collection[str], role: str, meant: str | None = None) -> list[str]:
    if meant == "" or meant in names:
        return [meant] if meant else []
    spelled = {name: _bare(name) for name in names if name}
    groups = [[_bare(meant)]] if meant else map(str.split, _NAMES[role].split("|"))
    return next(filter(None, ([n for n in spelled if spelled[n] in group] for group in groups)), [])
