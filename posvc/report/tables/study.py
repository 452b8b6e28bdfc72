"""A human study of two models (ASGN's Table 4): hand out the sheet, and tally its return."""

from collections import Counter
from dataclasses import replace
from math import comb, sqrt
from statistics import NormalDist

from posvc.datasets.corpus import read_corpus
from posvc.report.inputs import TableJob, filled_sheet
from posvc.report.stored import read_captions
from posvc.report.tables.layout import Cell, Table
from posvc.report.tables.sections import assemble, measured_line
from posvc.report.tables.sheet import Sheet, read_keys, read_verdicts, write_sheet

TALLY_NOTE = (
    "Per cent of the pairs that were judged, with Wilson's 95% intervals. p is from an exact "
    "two-sided sign test of the two models, ties left out."
)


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
    return assemble(job, job.settings.published_columns, lines, notes)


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
