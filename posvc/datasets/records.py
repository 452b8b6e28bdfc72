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
from posvc.datasets.containers import Row, parse_json, read_lines, read_parquet, read_rows
from posvc.datasets.fields import PAIR, USUAL, Fields
from posvc.datasets.videos import plain_path, short_name
from posvc.errors import PosvcError

About = dict[str, Any]  # what else is said of a caption, by role; and its `times`, or a `problem`

# The keys under which published files keep their entries, and those that stand beside them.
_WRAPPERS = "annotations sentences predictions results captions data database videos images clips"
_BESIDE = ("info", "meta", "metadata", "licenses")
_MICROSOFT = {"videoid", "start", "end", "language", "description"}
_JSON_START = re.compile(r'\s*(?:\[\s*[\[\]{]|\{\s*["}])')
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
        self._shapes: dict[tuple[Any, ...], tuple[Any, ...]] = {}
        if (suffix := path.suffix.lower()) == ".parquet":
            self.content: Any = read_parquet(path)
        elif _JSON_START.match(text := read_text(path)) or suffix in (".json", ".jsonl", ".ndjson"):
            self.content = parse_json(path, text)
        elif rows := read_rows(path, text, fields.exact, fields.likely):
            self.content, self._is_table = _below_header(rows, fields), True
        elif lines := read_lines(text):
            self.content = lines
        else:
            options = " and ".join(filter(None, map(fields.options.get, PAIR)))
            raise NoIds(
                f"{path} is not JSON, has no header with an id and a caption, and does not begin "
                "with an id, a tab and a caption. Add a header such as video,caption"
                + (f", or name the columns with {options}." if options else ".")
            )

    def where(self, row: int) -> str:
        return f"{self.path}, {'row' if isinstance(self.content, Iterator) else 'entry'} {row}"

    def records(self, as_table: bool = False) -> list[Record]:
        """In the file's order. A table's paths get one spelling, and its captions one line."""
        found: dict[Any, Record] = {}
        row, as_table, shapes = 1, as_table or self._is_table, self._shapes
        tidy = (lambda text: " ".join(text.split())) if as_table else str.strip

        def record(clip: str, about: About) -> Record:
            if (own := found.get(key := (clip, *about.items()) if about else clip)) is None:
                own = found[key] = Record(clip, _timed(*about.items()), [], [])
            return own

        try:
            for value, row, clip, about in _entries(self.content, self.fields, count(1), {}):
                if clip is None:
                    key, text, more = shapes.get(tuple(value)) or self._shape(value, PAIR)
                    about = self._about(value, more, about) if more else about
                    clip, value = value[key], value[text]
                if as_table or type(clip) is not str:
                    clip = _name(clip, as_table)
                if type(value) is str and value[:1] not in "[({":
                    own = (not about and found.get(clip)) or record(clip, about)
                    own.rows.append(row)
                    own.captions.append(tidy(value))
                    continue
                for texts, said in self._captions(value, about):
                    (own := record(clip, said)).rows.extend([row] * (len(texts) or 1))
                    own.captions.extend(map(tidy, texts) if texts else [None])
            for role, name in self.fields.named.items():
                if name and found and role not in (*PAIR, *self.chosen):
                    raise self.fields.lacking(role, next(iter(shapes), ()))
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

    def _captions(self, value: Any, about: About) -> Iterator[tuple[list[str], About]]:
        """One caption or a list of them. Each may be text, a list of words, or a mapping."""
        value = decoded(value) if type(value) is str else value
        if type(value) is dict:
            _, text, more = self._shapes.get((1, *value)) or self._shape(value, ("caption",))
            yield from self._captions(value[text], self._about(value, more, about))
        elif type(value) is not list:
            yield [] if value is None else [_require(value, "caption", str)], about
        elif set(map(type, value)) <= {str} and len(about.get("span", ())) < 2:
            yield value, about
        else:
            for each, own in zip(value, _about_each(about, len(value)), strict=True):
                yield from self._captions([" ".join(each)] if type(each) is list else each, own)

    def _shape(self, entry: Row, needed: tuple[str, ...]) -> tuple[Any, ...]:
        """For entries with these fields: the id's, the caption's, and those to look at besides."""
        names, is_inner = list(filter(None, entry)), needed != PAIR and "caption" in self.chosen
        found = self.fields.find(names, self._is_table, is_inner)
        if lacking := [role for role in needed if role not in found]:
            raise self.fields.lacking(lacking[0], names)
        self.chosen = {role: each[0] for role, each in found.items()} | self.chosen
        more = [(r, n) for r, n in found.items() if r not in PAIR or (r in needed and len(n) > 1)]
        more += [("problem", found["caption"])] * (None in entry)
        shape = found[needed[0]][0], found["caption"][0], more
        return self._shapes.setdefault(tuple(entry) if needed == PAIR else (1, *entry), shape)

    def _about(self, entry: Row, more: list[tuple[str, list[str]]], about: About) -> About:
        for role, names in more:
            value = entry[names[0]]
            if role in PAIR:  # `a` and `clips/a.avi` are the same clip
                if len({(short_name if role == "id" else str)(str(entry[n])) for n in names}) > 1:
                    raise self.fields.ambiguous(role, names)
            elif role == "problem":
                problem = too_long(value + entry[None])
                about = about | {role: f"the caption {problem}" if problem else _OVERFULL}
            elif names[0] == role or self.fields.named.get(role) or _fits(role, value):
                value = "" if value is None else value
                about = about | {role: spans(value) if role == "span" else value}
        return about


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


def _fits(role: str, value: Any) -> bool:
    """Under another name than its role's, a `subset` may be a topic, and a `start_time` a date."""
    if role == "split":
        return str(value).lower() in SPLIT_NAMES
    return bool(re.match(r"[\[(]+\s*-?\d" if role == "span" else r"\d+(?![\d/-])", str(value)))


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


@lru_cache(maxsize=1024, typed=True)  # a video's rows mostly follow each other
def _name(clip: Any, as_path: bool) -> str:
    name = "" if clip is None and as_path else str(_require(clip, "id", str, int, float))
    return plain_path(name) if as_path and (name.isprintable() or min(name) >= " ") else name
