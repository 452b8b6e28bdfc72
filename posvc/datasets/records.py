"""The one reader of caption files, for datasets, references and predictions alike."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, count, repeat
from pathlib import Path
from typing import Any, NamedTuple

from posvc.datasets.annotations import SPLIT_NAMES, read_text, segment_id, too_long
from posvc.datasets.cells import decoded, seconds, spans
from posvc.datasets.containers import Row, is_json, parse_json, read_lines, read_parquet, read_rows
from posvc.datasets.fields import PAIR, USUAL, Fields
from posvc.datasets.videos import plain_path, short_name
from posvc.errors import PosvcError

About = dict[str, Any]  # what else is said of a caption, by role; and its `times`, or a `problem`

# The keys under which published files keep their entries, and those that stand beside them.
_WRAPPERS = "annotations sentences predictions results captions data database videos images clips"
_BESIDE = ("info", "meta", "metadata", "licenses")
_MICROSOFT = {"videoid", "start", "end", "language", "description"}
# A field that is not named as its role must look right: a `subset` may be a topic, a time a date.
_TIME, _SPLIT = re.compile(r"\d+(?![\d/-])"), re.compile(f"(?i)({'|'.join(SPLIT_NAMES)})$")
_LOOKS = {"split": _SPLIT, "start": _TIME, "end": _TIME, "span": re.compile(r"[\[(]+\s*-?\d")}
_OVERFULL = "it has more cells than the header. Put the caption in double quotes."


class NoIds(PosvcError):
    """The file may still hold captions alone, one to a line."""


class Record(NamedTuple):
    """The captions that have the same id and `about`. None stands for an absent one."""

    id: str
    about: About
    rows: list[int]  # of each, as a spreadsheet numbers them; or else the entries' numbers
    captions: list[Any]

    def clip(self, video: str) -> str:
        """Its clip's id, if its video goes by that name."""
        times, nth = self.about.get("times"), self.about.get("nth", 1)
        return (segment_id(video, *times) if times else video) + f"_{nth}" * (nth > 1)


class CaptionFile:
    def __init__(self, path: Path, fields: Fields = USUAL) -> None:
        self.path, self.fields, self._is_table = path, fields, False
        self.chosen: dict[str, str] = {}  # role -> field, once the records have been read
        self._choices: dict[tuple[Any, ...], tuple[Any, ...]] = {}
        if path.suffix.lower() == ".parquet":
            self.content: Any = read_parquet(path)
        elif is_json(path, text := read_text(path)):
            self.content = parse_json(path, text)
        elif rows := read_rows(path, text, fields.exact, fields.likely):
            self.content, self._is_table = _below_header(rows, fields), True
        elif lines := read_lines(text):
            self.content = ((caption, row, clip, {}) for row, clip, caption in lines)
        else:
            options = " and ".join(filter(None, map(fields.options.get, PAIR)))
            raise NoIds(
                f"{path} is not JSON, has no header with an id and a caption, and does not begin "
                "with an id, a tab and a caption. Add a header such as video,caption"
                + (f", or name the columns with {options}." if options else ".")
            )

    def where(self, row: int) -> str:
        return f"{self.path}, {'row' if isinstance(self.content, Iterator) else 'entry'} {row}"

    def records(self) -> list[Record]:
        """In the file's order."""
        found: dict[Any, Record] = {}
        row, tidy = 1, (lambda text: " ".join(text.split())) if self._is_table else str.strip
        try:
            for value, row, clip, about in _entries(self.content, self.fields, count(1), {}):
                if clip is None:
                    clip, value, about = self._open(value, about, PAIR)
                clip = clip if type(clip) is str else str(_require(clip, "id", int, float))
                is_plain = type(value) is str and value[:1] not in "[({"
                for text, said in ((value, about),) if is_plain else self._captions(value, about):
                    key = (clip, *said.items()) if said else clip
                    if (own := found.get(key)) is None:
                        own = found[key] = Record(clip, _timed(*said.items()), [], [])
                    own.rows.append(row)
                    own.captions.append(text and tidy(text))
            for role, name in self.fields.named.items():
                if name and found and role not in (*PAIR, *self.chosen):
                    raise self.fields.lacking(role, next(iter(self._choices), ())[:-1])
        except (ValueError, TypeError, RecursionError) as error:
            raise PosvcError(f"{self.where(row)}: {error}") from error
        if self.fields.named.get("split") is None and (splits := _splits_apart(self.content)):
            return [r._replace(about=splits.get(r.id, {}) | r.about) for r in found.values()]
        return list(found.values())

    def sound_records(self, lax: bool = False) -> list[Record]:
        """Stop at the first that has a problem, or, unless `lax`, that lacks a caption."""
        for clip, about, rows, captions in (records := self.records()):
            if "problem" in about:
                raise PosvcError(f"{self.where(rows[0])}: {about['problem']}")
            if None in captions:
                if not lax:
                    where = self.where(rows[captions.index(None)])
                    raise PosvcError(f"{where}: '{clip[:100]}' has no caption. Mend that.")
                captions[:] = [caption or "" for caption in captions]
        return records

    def _captions(self, value: Any, about: About) -> Iterator[tuple[str | None, About]]:
        """One caption or a list of them. Each may be text, a list of words, or a mapping."""
        value = decoded(value) if type(value) is str else value
        if type(value) is dict:
            yield from self._captions(*self._open(value, about, ("caption",))[1:])
        elif type(value) is not list or not value:
            yield (None if value in (None, []) else _require(value, "caption", str)), about
        else:
            for each, own in zip(value, _about_each(about, len(value)), strict=True):
                if type(each) in (str, list):
                    yield each if type(each) is str else " ".join(each), own
                else:
                    yield from self._captions(each, own)

    def _open(self, entry: Row, about: About, needed: tuple[str, ...]) -> tuple[Any, ...]:
        """An entry's id, what it has for captions, and what else it says."""
        if (shape := (*entry, needed)) not in self._choices:
            self._choices[shape] = self._choose(entry, needed)
        key, text, others, rivals = self._choices[shape]
        for role, names in rivals:  # `a` and `clips/a.avi` are the same clip
            if len({(short_name if role == "id" else str)(str(entry[n])) for n in names}) > 1:
                raise self.fields.ambiguous(role, names)
        for role, name, look in others:
            if not look or look.match(str(entry[name])):
                value = "" if entry[name] is None else entry[name]
                about = about | {role: spans(value) if role == "span" else value}
        if None in entry:
            problem = too_long(entry[text] + entry[None])
            about = about | {"problem": f"the caption {problem}" if problem else _OVERFULL}
        return _typed(entry[key] or "") if self._is_table else entry[key], entry[text], about

    def _choose(self, entry: Row, needed: tuple[str, ...]) -> tuple[Any, ...]:
        names, is_inner = list(filter(None, entry)), needed != PAIR and "caption" in self.chosen
        found = self.fields.find(names, self._is_table, is_inner)
        if lacking := [role for role in needed if role not in found]:
            raise self.fields.lacking(lacking[0], names)
        first = {role: each[0] for role, each in found.items()}
        self.chosen = first | self.chosen
        looks = {r: _LOOKS.get(r) for r in first if not (self.fields.named.get(r) or first[r] == r)}
        others = [(role, name, looks.get(role)) for role, name in first.items() if role not in PAIR]
        rivals = [(role, found[role]) for role in needed if len(found[role]) > 1]
        return first[needed[0]], first["caption"], others, rivals


def _below_header(rows: Iterator[tuple[int, Row]], fields: Fields) -> Iterator[Any]:
    is_named = any(map(fields.named.get, PAIR))
    for row, cells in rows:
        if is_named or not cells.keys() >= _MICROSOFT:
            yield cells, row, None, {}
        elif (cells["language"] or "").lower() == "english":
            # MSVD's, verified or not: the verified ones alone would lose 60 clips.
            yield cells["description"] or "", row, "{videoid}_{start}_{end}".format_map(cells), {}


def _entries(content: Any, fields: Fields, rows: Iterator[int], about: About) -> Iterator[Any]:
    """The value, row, id (None where the value has it) and `About` of each, however it is kept."""
    if isinstance(content, Iterator):
        return content
    if isinstance(content, list) and set(map(type, content)) <= {dict}:
        return zip(content, rows, repeat(None), repeat(about), strict=False)
    if isinstance(content, list) and all(type(e) is list and len(e) == 2 for e in content):
        return ((value, next(rows), clip or str(clip), about) for clip, value in content)
    if not isinstance(content, dict):
        raise ValueError('its entries have no ids. Write [{"id": "a", "caption": "a dog"}].')
    inner = [key for key, value in content.items() if _has_entries(value)]
    if wrapper := next((key for key in _WRAPPERS.split() if key in inner), None):
        return _entries(content[wrapper], fields, rows, about)
    splits = [key for key in inner if key not in _BESIDE]
    if 2 * sum(key.lower() in SPLIT_NAMES for key in splits) > len(splits):
        return chain(*(_entries(content[key], fields, rows, {"split": key}) for key in splits))
    if (keys := fields.likely(content)) and type(content[keys[0]]) in (str, int):
        return _entries([content], fields, rows, about)  # the only line of JSON lines
    return zip(content.values(), rows, content, repeat(about), strict=False)


def _has_entries(value: Any) -> bool:
    """As opposed to the captions of a clip that happens to be named `data` or `test`."""
    return type(value) is dict or (type(value) is list and str not in map(type, value[:1]))


def _splits_apart(content: Any) -> dict[str, About]:
    """COCO and MSR-VTT keep them in a list of their own."""
    videos = type(content) is dict and (content.get("videos") or content.get("images"))
    listed = [v for v in videos if type(v) is dict and "split" in v] if type(videos) is list else []
    return {str(v.get("video_id", v.get("id"))): {"split": str(v["split"])} for v in listed}


def _about_each(about: About, captions: int) -> list[About]:
    """Spans may be listed alongside. Two events with the same times stay two, as in ActivityNet."""
    if len(listed := about.get("span", ())) < 2:
        return [about] * captions
    if len(listed) != captions:
        raise ValueError(f"it has {len(listed)} spans for {captions} captions. Mend that.")
    seen = defaultdict[Any, Iterator[int]](lambda: count(1))
    return [about | {"span": (span,), "nth": next(seen[span])} for span in listed]


@lru_cache(maxsize=1024)  # so that millions of records share a few
def _timed(*said: tuple[str, Any]) -> About:
    about = dict(said)
    (start, end), *more = about.get("span") or [(about.get("start", ""), about.get("end", ""))]
    if more:
        return about | {"problem": "it has several spans for one caption. Mend that."}
    try:
        times = (seconds(start), seconds(end)) if start != "" != end else ()
        return about | {"start": start, "end": end, "times": times}
    except ValueError as error:
        return about | {"problem": str(error)}


def _require(value: Any, what: str, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise ValueError(f"{repr(value)[:100]} is no {what}. Mend that.")
    return value


@lru_cache(maxsize=1024)  # a video's rows mostly follow each other, and then share one string
def _typed(name: str) -> str:
    return plain_path(name) if name and min(name) >= " " else name
