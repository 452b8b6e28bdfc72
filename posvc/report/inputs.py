"""What the planner hands to the report's jobs: paths and names, nothing heavy."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from posvc.datasets.clips import Clip, Split
from posvc.files import digest
from posvc.report.status import STAGES
from posvc.settings.corpus import TextSettings
from posvc.settings.tables import TableKind, TableSettings


@dataclass(frozen=True)
class Run:
    """One seed of an experiment, on one split. A job reads only the files that it needs."""

    experiment: str
    seed: int
    split: Split
    models: tuple[Path, ...]  # model folders: several for an ensemble, none for a predictions file
    captions: Path | None = None
    scores: Path | None = None
    tags: Path | None = None
    control: Path | None = None
    trace: Path | None = None
    finished: bool = False  # a model folder from elsewhere

    @property
    def trained(self) -> tuple[Path, ...]:
        """The model folders whose history is of this dataset."""
        return () if self.finished else self.models

    def file(self, kind: Literal["captions", "scores", "tags", "control"]) -> Path:
        path: Path | None = getattr(self, kind)
        if path is None:
            raise ValueError(f"No {kind} file was planned for {self.experiment}")
        return path


@dataclass(frozen=True)
class Entry:
    """The runs behind one row of a table, one a seed."""

    runs: tuple[Run, ...]

    @property
    def experiment(self) -> str:
        return self.runs[0].experiment


@dataclass(frozen=True)
class TableJob:
    name: str
    settings: TableSettings
    dataset: str
    published_on: str  # the key of the published figures that belong to the dataset
    text: TextSettings  # the dataset's; all else that ran is read from the model folders
    entries: tuple[Entry, ...]  # in the order of the rows
    corpus: Path
    results: Path  # the dataset's results folder
    filled: Path | None = None  # a study's sheet, once it has come back
    validation: tuple[Run, ...] = ()  # the rows' runs on that split, which choose the best
    notes: tuple[str, ...] = ()  # sentences that stand under the table in every form

    @property
    def quoted_dataset(self) -> str:
        """Whose published figures the table shows."""
        return self.settings.published_on or self.published_on


@dataclass(frozen=True)
class PreviewJob:
    """What decides which clips play."""

    runs: tuple[Run, ...]
    validation: tuple[Run, ...]
    gallery: tuple[str, ...]  # its clips


@dataclass(frozen=True)
class Timing:
    stage: str
    files: tuple[Path, ...]  # one a job, as Snakemake's `benchmark:` writes it; some may be missing


@dataclass(frozen=True)
class ReportJob:
    dataset: str
    runs: tuple[Run, ...]
    tables: tuple[Path, ...]  # the JSON form of each
    families: tuple[str, ...]  # each experiment's `family_code`; the report runs no other code
    clip_counts: dict[str, int]  # by split
    corpus: Path  # of the split that is shown
    tagged: Path | None  # None if nothing was trained
    gallery: Path
    timings: tuple[Timing, ...]
    notes: tuple[str, ...]  # about the dataset, shown at the top
    settings: dict[str, object]  # shown under provenance
    previews: Path
    validation: tuple[Run, ...] = ()
    baseline: Run | None = None  # the constant sentence


def table_files(results: Path, name: str, kind: TableKind) -> dict[str, Path]:
    """The files that a table's job writes, by suffix."""
    suffixes = ["md", "tex", "csv", "json", *(["png"] if kind == "tags" else [])]
    return {suffix: results / "tables" / f"{name}.{suffix}" for suffix in suffixes}


def timings_in(folder: Path) -> tuple[Timing, ...]:
    """From a dataset's benchmarks, where each rule has a file or a folder of files."""
    files = {
        rule: (*folder.glob(f"{rule}.tsv"), *folder.glob(f"{rule}/**/*.tsv")) for rule in STAGES
    }
    return tuple(Timing(rule, found) for rule, found in files.items() if found)


def filled_sheet(results: Path, name: str) -> Path:
    """Where a user returns a study's sheet."""
    return results / "study" / f"{name}.filled.csv"


def gallery_clips(clips: Iterable[Clip], count: int) -> list[Clip]:
    """A sample that no one picked, and that hardly changes when clips are added."""
    return sorted(clips, key=lambda clip: digest(clip.id))[:count]
