"""The disk that a run's shards will take: what there is room to keep, and whether it all fits."""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from posvc.errors import PosvcError, plain_errors
from posvc.extraction.disk import Footage, Stored, check_space, measure_videos
from posvc.extraction.keeping import Demand, choose_keep
from posvc.plan.dataset import Dataset
from posvc.plan.plan import Plan
from posvc.plan.results import Result
from posvc.store.keep import record_keep

SHARD_RULES = ("decode", "compute_flow", "extract")


def lead_keep(plan: Plan, linked: Collection[Path], workflow: Any) -> None:
    """Let this process choose for `keep: auto`. The others follow its record.

    It chooses when the planner first asks. That is before any job, and only then does Snakemake's
    `workflow` tell a real run from a dry one. The files in `linked` will take no room.
    """

    @cache
    @plain_errors()
    def choices() -> dict[str, str]:
        demands = [_demand(dataset, plan, linked) for dataset in plan.datasets.values()]
        chosen, is_real = choose_keep(demands), workflow.executor_plugin and not workflow.dryrun
        for demand, choice in zip(demands, chosen, strict=True):
            if choice.notice:
                print(choice.notice, file=sys.stderr)
            if demand.setting == "auto" and demand.missing and choice.fits and is_real:
                record_keep(demand.folder, choice.keep)
        return {name: choice.keep for name, choice in zip(plan.datasets, chosen, strict=True)}

    for name, dataset in plan.datasets.items():
        if dataset.settings.keep == "auto":
            dataset.keep = partial(lambda name: choices()[name], name)


def check_disk(dataset: Dataset, shards: Sequence[Result], promised: float, stop: bool) -> float:
    """The bytes that the jobs of `shards` will add."""
    needs, stored = _sizes(dataset, shards)
    fits, text = check_space(dataset.folder, needs, round(sum(stored.values())), promised)
    if fits:
        print(text, file=sys.stderr)
    elif stop:
        raise PosvcError(text)
    return max(0, sum(needs.values()) - sum(stored.values()))


def _demand(dataset: Dataset, plan: Plan, linked: Collection[Path]) -> Demand:
    def to_make(results: Iterable[Result]) -> Iterator[Result]:
        for each in results:
            is_there = all(file in linked or file.exists() for file in each.files)
            if each.rule in SHARD_RULES and (plan.is_forced(each) or not is_there):
                yield each
                yield from to_make(each.needs)

    features = (each for each in dataset.stored if each.rule == "extract" and not dataset.is_demo)
    needs, stored = _sizes(dataset, dict.fromkeys(to_make(features)))
    missing = {made: max(0, size - stored[made]) for made, size in needs.items()}
    return Demand(dataset.folder, dataset.settings.keep, missing)


def _sizes(
    dataset: Dataset, shards: Iterable[Result]
) -> tuple[Mapping[Stored, float], Mapping[Stored, float]]:
    """What the shards will take, and what the predecessors take whose place they get."""
    contents = dataset.contents
    present = len(contents.videos) - len(contents.missing) or len(contents.videos)
    share = present / len(contents.videos) / len(dataset.slots)
    needs: dict[Stored, float] = defaultdict(float)
    stored: dict[Stored, float] = defaultdict(float)
    for shard in shards:
        made = shard.arguments["made"]
        needs[made] += share * _footage(dataset).bytes_of(made)
        for file in shard.files:
            before = file.parent.glob(f"{file.name.rpartition('-')[0]}*.h5")
            stored[made] += max((each.stat().st_size for each in before), default=0)
    return needs, stored


@cache
def _footage(dataset: Dataset) -> Footage:
    contents = dataset.contents
    return measure_videos(contents.videos, contents.seconds, dataset.settings.format)
