"""A human study of two models (ASGN's Table 4): hand out a blind A/B sheet, and tally its return.

People fill a sheet in where it lies, and may return it after the models were trained again. So a
sheet and its key are named by their content, and neither is ever replaced.
"""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import comb, sqrt
from pathlib import Path
from statistics import NormalDist

from posvc.datasets.annotations import read_text
from posvc.datasets.clips import Clip
from posvc.datasets.containers import read_rows
from posvc.datasets.corpus import read_corpus
from posvc.errors import PosvcError
from posvc.files import digest, read_versioned, write_versioned
from posvc.report.inputs import TableJob, filled_sheet, gallery_clips
from posvc.report.scoreboard import Value, write_csv
from posvc.report.stored import read_captions
from posvc.report.tables.layout import Cell, Table
from posvc.report.tables.sections import assemble, measured_line

TALLY_NOTE = (
    "Per cent of the pairs that were judged, with Wilson's 95% intervals. p is from an exact "
    "two-sided sign test of the two models, ties left out."
)
ITEM, VERDICT = "item", "more relevant (A/B/same)"
SIDES = {"a": 0, "b": 1, "same": None, "tie": None}
LARGEST_SHEET = 20_000_000  # bytes; 150 pairs take about 20,000
SHOWN_PROBLEMS = 10

SheetKey = dict[str, list[str]]  # item -> the experiments behind A and B


@dataclass(frozen=True)
class Sheet:
    path: Path
    key: SheetKey


def study_table(job: TableJob) -> Table:
    job = replace(job, entries=tuple(replace(entry, runs=entry.runs[:1]) for entry in job.entries))
    names = [entry.experiment for entry in job.entries]
    returned = filled_sheet(job.results, job.name)
    sheet = _hand_out(job)
    verdicts = {}
    if job.filled:
        verdicts = read_verdicts(job.filled, read_keys(returned.parent, job.name, names))
    tally = Counter(verdicts.values())
    lines = [
        measured_line(job, entry, _cells(tally, entry.experiment), len(verdicts))
        for entry in job.entries
    ]
    instructions = (
        f"No pair has been judged yet. Have people fill in the last column of {sheet.path}, save "
        f"it as {returned}, and run again. Keep the folder 'keys' from them."
    )
    notes = [TALLY_NOTE if verdicts else instructions]
    if outdated := len(verdicts.keys() - sheet.key.keys()):
        notes.append(
            f"{outdated} of the verdicts are on an earlier sheet, not on today's captions. "
            f"Today's sheet is {sheet.path}."
        )
    return assemble(job, job.settings.columns, lines, notes)


def wilson_interval(count: int, total: int) -> tuple[float, float]:
    z = NormalDist().inv_cdf(0.975)
    centre, margin = count + z**2 / 2, z * sqrt(count * (total - count) / total + z**2 / 4)
    return (centre - margin) / (total + z**2), (centre + margin) / (total + z**2)


def sign_test(wins: int, losses: int) -> float:
    tail = sum(comb(wins + losses, count) for count in range(min(wins, losses) + 1))
    return min(1.0, 2 * tail / (1 << (wins + losses)))


def _hand_out(job: TableJob) -> Sheet:
    captions = {
        entry.experiment: {clip: said.text for clip, said in read_captions(entry.runs[0]).items()}
        for entry in job.entries
    }
    clips = [c for c in read_corpus(job.corpus) if all(c.id in by for by in captions.values())]
    folder = filled_sheet(job.results, job.name).parent
    return write_sheet(folder, job.name, clips, captions, job.settings.pairs or 0)


def _cells(tally: Counter[str | None], experiment: str) -> tuple[Cell, Cell]:
    total, wins, ties = tally.total(), tally[experiment], tally[None]
    if not total:
        return Cell(None), Cell(None)
    preferred = replace(_share(wins, total), p=sign_test(wins, total - wins - ties))
    return preferred, _share(ties, total)


def _share(count: int, total: int) -> Cell:
    low, high = wilson_interval(count, total)
    return Cell(100 * count / total, low=100 * low, high=100 * high)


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


def read_keys(folder: Path, name: str, experiments: Sequence[str]) -> SheetKey:
    """Every item ever handed out for this pair of experiments."""
    files = sorted((folder / "keys" / name).glob("*.json"))
    keys = [read_versioned(file, "study-key", 1)["key"] for file in files]
    return {i: order for key in keys for i, order in key.items() if set(order) == set(experiments)}


def read_verdicts(filled: Path, key: SheetKey) -> dict[str, str | None]:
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
    keys = ITEM, VERDICT.lower()
    # Items and verdicts are ASCII, so the code page of the captions does not matter.
    text = read_text(filled, errors="replace")
    if not (rows := read_rows(filled, text, lambda names: keys if set(keys) <= set(names) else ())):
        raise PosvcError(
            f"{filled} has no header with the columns {' and '.join(keys)}. Save the sheet as "
            "'CSV UTF-8', not as a workbook."
        )
    return [(number, row[ITEM] or "", row[keys[1]]) for number, row in rows if row[keys[1]]]
