"""The blind A/B sheet of a human study, its key, and the verdicts that come back.

People fill a sheet in where it lies, and may return it after the models were trained again. So a
sheet and its key are named by their content, and neither is ever replaced.
"""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from posvc.datasets.clips import Clip
from posvc.datasets.rows import read_rows
from posvc.errors import PosvcError
from posvc.files import digest, read_versioned, write_versioned
from posvc.report.inputs import gallery_clips
from posvc.report.spreadsheet import Value, write_csv

ITEM, VERDICT = "item", "more relevant (A/B/same)"
SIDES = {"a": 0, "b": 1, "same": None, "tie": None}
LARGEST_SHEET = 20_000_000  # bytes; 150 pairs take about 20,000
SHOWN_PROBLEMS = 10

Key = dict[str, list[str]]  # item -> the experiments behind A and B


@dataclass(frozen=True)
class Sheet:
    path: Path
    key: Key


def write_sheet(
    folder: Path,
    name: str,
    clips: Sequence[Clip],
    captions: Mapping[str, Mapping[str, str]],
    pairs: int,
) -> Sheet:
    """`captions` holds two experiments' captions by clip. Each is A in half of the pairs."""
    chosen = gallery_clips(clips, pairs)
    code = digest([name, {key: [(c.id, by[c.id]) for c in chosen] for key, by in captions.items()}])
    first, second = sorted(captions)
    orders = [[first, second] if index % 2 else [second, first] for index in range(len(chosen))]
    shuffler = random.Random(code)
    shuffler.shuffle(orders)
    shuffler.shuffle(chosen)
    # The letters keep a spreadsheet from taking an item for a number or a date.
    key = {f"pair-{code[:6]}-{number:03}": order for number, order in enumerate(orders, 1)}
    rows: list[list[Value]] = [[ITEM, "video", "start", "end", "caption A", "caption B", VERDICT]]
    for (item, order), clip in zip(key.items(), chosen, strict=True):
        shown = [captions[experiment][clip.id] for experiment in order]
        rows.append([item, clip.video, clip.start, clip.end, *shown, None])
    write_versioned(folder / "keys" / name / f"{code[:6]}.json", "study-key", 1, {"key": key})
    path = folder / f"{name}.sheet-{code[:6]}.csv"
    if not path.exists():
        write_csv(path, rows)
    return Sheet(path, key)


def read_keys(folder: Path, name: str, experiments: Sequence[str]) -> Key:
    """Every item ever handed out for this pair of experiments."""
    files = sorted((folder / "keys" / name).glob("*.json"))
    keys = [read_versioned(file, "study-key", 1)["key"] for file in files]
    return {i: order for key in keys for i, order in key.items() if set(order) == set(experiments)}


def read_verdicts(filled: Path, key: Key) -> dict[str, str | None]:
    """The preferred experiment, or None for a tie, for each item that was judged."""
    answers = _answers(filled)
    counts = Counter(item for _, item, _ in answers)
    problems = []
    for row, item, verdict in answers:
        if item not in key:
            problems.append(f"row {row}: '{item}' is on no sheet of this study. Restore the item.")
        elif counts[item] > 1:
            problems.append(f"row {row}: '{item}' is judged more than once. Keep one verdict.")
        if verdict.lower() not in SIDES:
            problems.append(f"row {row}: '{verdict}' is no verdict. Write A, B or same.")
    if problems:
        hidden = len(problems) - SHOWN_PROBLEMS
        shown = problems[:SHOWN_PROBLEMS] + [f"and {hidden} more"] * (hidden > 0)
        raise PosvcError("\n  ".join([f"Cannot tally {filled}:", *shown]))
    sides = {item: SIDES[verdict.lower()] for _, item, verdict in answers}
    return {item: None if side is None else key[item][side] for item, side in sides.items()}


def _answers(filled: Path) -> list[tuple[int, str, str]]:
    """Row number, item and verdict of each row that has a verdict."""
    if filled.stat().st_size > LARGEST_SHEET:
        raise PosvcError(f"{filled} is over {LARGEST_SHEET:,} bytes. Check that it is the sheet.")
    column = VERDICT.lower()
    # Items and verdicts are ASCII, so the code page of the captions does not matter.
    try:
        rows = list(read_rows(filled, (ITEM, column), (), errors="replace"))
    except PosvcError as error:
        raise PosvcError(f"{error} Save the sheet as 'CSV UTF-8', not as a workbook.") from error
    return [(row.number, row.cells[ITEM], row.cells[column]) for row in rows if row.cells[column]]
