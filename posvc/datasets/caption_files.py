"""Captions by clip from anybody's file: JSON, JSON lines, a table, or lines of id and caption."""

import io
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from posvc.datasets.annotations import expecting, parse_json, read_text
from posvc.datasets.rows import HeaderRow, find_header, rows_below, tab_records
from posvc.datasets.videos import plain_path, without_suffix
from posvc.errors import PosvcError

CaptionsByClip = dict[str, list[str]]
Record = Mapping[str, Any]

# Names are compared in lower case, without their punctuation. A later group counts only if no
# earlier one is there: beside `video_id`, an `id` numbers the captions.
_ID_NAMES = (
    {"videoid", "imageid", "imgid", "clipid", "vid", "vidid", "video", "clip", "videoname"}
    | {"clipname", "vidname"},
    {"videopath", "videofile", "filename", "file", "path", "image"},
    {"id"},
    {"name", "key"},
)
_CAPTION_NAMES = (
    {"caption", "captions", "sentence", "sentences", "encap", "description", "descriptions"}
    | {"cap", "caps", "desc", "text", "texts", "raw"},
    {"reference", "references", "refs", "goldcaption", "prediction", "pred", "predcaption"},
)
# The keys under which published files keep their entries, beside such keys as `info`.
_WRAPPERS = "annotations sentences predictions results captions data database videos images clips"
_MICROSOFT_COLUMNS = ("videoid", "start", "end", "language", "description")
_JSON_START = re.compile(r'\s*(?:\[\s*[\[\]{]|\{\s*["}])')
_PUBLISHED_NAME = re.compile(r"vid(?:eo)?\d+|\S+_\d+_\d+")
_LAYOUT = 'a list of COCO results or captions, such as [{"image_id": "a", "caption": "a dog runs"}]'


@dataclass(frozen=True)
class Fields:
    """The fields that the user chose, and the options that choose them."""

    id: str | None = None
    caption: str | None = None
    options: tuple[str, str] | None = None


def read_captions(path: Path, fields: Fields | None = None) -> CaptionsByClip:
    """By each id as it is written, in the file's order."""
    fields, text = fields or Fields(), read_text(path)
    if is_json(path, text):
        return json_captions(path, parse_json(path, text), fields)
    lines = io.StringIO(text)
    if header := find_header(lines, lambda names: _is_header(names, fields)):
        return _grouped(_table_pairs(path, lines, header, fields))
    return _grouped(_line_pairs(path, text, fields))


def has_ids(path: Path, text: str) -> bool:
    """As opposed to captions alone, one to a line."""
    if is_json(path, text) or find_header(io.StringIO(text), lambda n: _is_header(n, Fields())):
        return True
    first = next((line for line in text.split("\n") if line.strip() and not _is_comment(line)), "")
    return "\t" in first.strip() or bool(_PUBLISHED_NAME.fullmatch(first.split(" ")[0]))


def is_json(path: Path, text: str) -> bool:
    return path.suffix.lower() in (".json", ".jsonl", ".ndjson") or bool(_JSON_START.match(text))


def json_captions(path: Path, content: Any, fields: Fields) -> CaptionsByClip:
    with expecting(path, _LAYOUT):
        return _grouped(_json_pairs(path, _unwrapped(content, fields), fields))


def _grouped(pairs: Iterable[tuple[str, str]]) -> CaptionsByClip:
    captions = defaultdict(list)
    for clip, caption in pairs:
        captions[clip].append(caption.strip())
    return dict(captions)


def _unwrapped(content: Any, fields: Fields) -> Any:
    """The list or mapping of entries."""
    if not isinstance(content, dict):
        return content
    for wrapper in _WRAPPERS.split():
        inner = content.get(wrapper)
        holds_text = isinstance(inner, list) and inner and isinstance(inner[0], str)
        if isinstance(inner, list | dict) and not (holds_text and len(content) > 1):
            return inner
    ids = _candidates(content, _ID_NAMES, fields.id)
    has_id = ids and all(isinstance(content[name], str | int) for name in ids)
    return [content] if has_id and _candidates(content, _CAPTION_NAMES, fields.caption) else content


def _json_pairs(path: Path, entries: Any, fields: Fields) -> Iterator[tuple[str, str]]:
    if isinstance(entries, dict):
        clips: Iterable[tuple[Any, Any]] = entries.items()
    elif not isinstance(entries, list):
        raise TypeError("it holds neither a list nor a mapping")
    elif all(isinstance(entry, list) and len(entry) == 2 for entry in entries):
        clips = entries
    elif all(isinstance(entry, dict) for entry in entries):
        names = dict.fromkeys(name for entry in entries for name in entry)
        key, caption = _choose_fields(path, names, entries, fields, usual=("image_id", "caption"))
        clips = ((entry[key], entry[caption]) for entry in entries)
    else:
        raise TypeError("its entries have no ids")
    for clip, value in clips:
        if isinstance(clip, bool) or not isinstance(clip, str | int | float):
            raise TypeError(f"{clip!r} is no id")
        for text in _texts(path, value, fields):
            yield str(clip), text


def _texts(path: Path, value: Any, fields: Fields, depth: int = 0) -> Iterator[str]:
    """One caption or a list of them. Each may be text, a list of words, or a mapping."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list) and depth < 4:
        for each in value:
            if isinstance(each, list):
                yield " ".join(each)
            else:
                yield from _texts(path, each, fields, depth + 1)
    elif isinstance(value, dict) and depth < 4:
        chosen = fields.caption if fields.caption in value or not depth else None
        name = _choose(path, "caption", value, [value], chosen, fields)
        yield from _texts(path, value[name], fields, depth + 1)
    else:
        raise TypeError(f"{value!r} is no caption")


def _is_header(names: list[str], fields: Fields) -> bool:
    ids, captions = _candidates(names, _ID_NAMES), _candidates(names, _CAPTION_NAMES)
    ids += _candidates(names, (), fields.id)
    captions += _candidates(names, (), fields.caption)
    return bool(ids and captions)


def _table_pairs(
    path: Path, lines: io.StringIO, header: HeaderRow, fields: Fields
) -> Iterator[tuple[str, str]]:
    if set(_MICROSOFT_COLUMNS) <= set(header.names) and not (fields.id or fields.caption):
        # The English captions, verified or not: the verified ones alone would lose 60 clips.
        for row in rows_below(path, lines, header, _MICROSOFT_COLUMNS, ()):
            video, start, end, language, caption = row.cells.values()
            if language.lower() == "english":
                yield f"{video}_{start}_{end}", " ".join(caption.split())
        return
    wanted = _candidates(header.names, _ID_NAMES, fields.id)
    wanted += _candidates(header.names, _CAPTION_NAMES, fields.caption)
    rows = list(rows_below(path, lines, header, wanted, ())) if wanted else []
    cells = [row.cells for row in rows]
    key, caption = _choose_fields(path, header.names, cells, fields, usual=("video", "caption"))
    for row in rows:
        if row.surplus:
            raise PosvcError(
                f"{path}, row {row.number}: it has more cells than the header. Put the caption "
                "in double quotes."
            )
        yield plain_path(row.cells[key]), " ".join(row.cells[caption].split())


def _line_pairs(path: Path, text: str, fields: Fields) -> Iterator[tuple[str, str]]:
    """An id, then a tab and a caption. After the names of MSVD and MSR-VTT, a space will do."""
    lines = [line for line in text.split("\n") if line.strip() and not _is_comment(line)]
    if not lines:
        return
    if _PUBLISHED_NAME.fullmatch(lines[0].split(" ")[0]):
        records: Iterable[list[str]] = (line.split(maxsplit=1) for line in lines)
    elif "\t" in lines[0] and lines[0].rstrip().count("\t") <= 1:
        records = tab_records(io.StringIO("\n".join(lines)), 2)
    else:
        choose = (
            f", or name the columns with {' and '.join(fields.options)}" if fields.options else ""
        )
        raise PosvcError(
            f"{path} is not JSON, has no header with an id and a caption, and does not begin with "
            f"an id, a tab and a caption. Add a header such as video,caption{choose}."
        )
    for clip, *caption in records:
        yield clip.strip(), " ".join(caption)


def _is_comment(line: str) -> bool:
    return line.startswith("#") and "\t" not in line


def _choose_fields(
    path: Path,
    names: Collection[str],
    records: Sequence[Record],
    fields: Fields,
    usual: tuple[str, str],
) -> tuple[str, str]:
    """The id's field and the caption's. A format's `usual` pair is meant wherever it is whole."""
    key, caption = usual if set(usual) <= set(names) else (None, None)
    return (
        _choose(path, "id", names, records, fields.id or key, fields),
        _choose(path, "caption", names, records, fields.caption or caption, fields),
    )


def _choose(
    path: Path,
    what: str,
    names: Collection[str],
    records: Sequence[Record],
    chosen: str | None,
    fields: Fields,
) -> str:
    found = _candidates(names, _ID_NAMES if what == "id" else _CAPTION_NAMES, chosen)
    option = fields.options and fields.options[what == "caption"]
    if not found:
        lacking = f"no field '{chosen}'" if chosen else f"no field with a usual name for the {what}"
        cure = f"Name the right one with {option}" if option else f"Rename the right one '{what}'"
        listed = ", ".join(list(filter(None, names))[:20]) or "none"
        raise PosvcError(f"{path} has {lacking}. Its fields are: {listed}. {cure}.")
    if len(found) > 1 and not all(_agree(what, record, found) for record in records):
        cure = f"Choose with {option} {found[0]}, for example" if option else "Remove all but one"
        raise PosvcError(f"In {path}, the {what} could be {' or '.join(map(repr, found))}. {cure}.")
    return found[0]


def _agree(what: str, record: Record, names: Sequence[str]) -> bool:
    """`a` and `clips/a.avi` are the same clip."""
    values = {str(record.get(name)) for name in names}
    if what == "id":
        values = {without_suffix(plain_path(value)).rpartition("/")[2] for value in values}
    return len(values) == 1


def _candidates(
    names: Collection[str], groups: Iterable[set[str]], chosen: str | None = None
) -> list[str]:
    if chosen and chosen in names:
        return [chosen]
    bare = {name: _bare(name) for name in names if name}
    for group in [{_bare(chosen)}] if chosen else groups:
        if found := [name for name in bare if bare[name] in group]:
            return found
    return []


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
