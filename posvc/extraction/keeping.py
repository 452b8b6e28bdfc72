"""`keep: auto`: which of a dataset's frames and flow there is room to store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from posvc.extraction.disk import STORES, Stored, free_bytes, readable
from posvc.store.keep import LEVELS, RECORD, most_kept, recorded_keep

# Of the free space. The rest is for models, for shards while they are joined, and for error.
USABLE_SHARE = 0.8
SPARED = {"all": (), "flow": ("frames",), "features": ("frames", "flow")}


@dataclass(frozen=True)
class Demand:
    folder: Path  # of the dataset's results
    setting: str  # its `keep`
    missing: Mapping[Stored, float]  # the bytes that are needed and not stored, if all were kept

    def bytes_of(self, store: str) -> float:
        return sum(size for made, size in self.missing.items() if STORES[type(made)] == store)

    def added(self, keep: str) -> float:
        return sum(self.bytes_of(store) for store in STORES.values() if store not in SPARED[keep])

    @property
    def levels(self) -> Sequence[str]:
        """Those that are open to it. A recorded choice holds until it no longer fits."""
        most = most_kept(self.folder, self.setting)
        return LEVELS[LEVELS.index(most) :] if self.setting == "auto" else [most]


@dataclass(frozen=True)
class Choice:
    keep: str
    fits: bool
    notice: str  # what is not kept, and why; empty if there is nothing to say


def choose_keep(demands: Sequence[Demand], promised: float = 0) -> list[Choice]:
    """For the datasets of one run. `promised` bytes of the free space will go to other files.

    Every dataset's features come first, and then frames and flow in the datasets' order.
    """
    taken, choices = [demand.added(demand.levels[-1]) for demand in demands], []
    for index, demand in enumerate(demands):
        least = taken[index]
        free = max(0, free_bytes(demand.folder) - promised - (sum(taken) - least))
        room = max(least, USABLE_SHARE * free)
        keep = next(level for level in demand.levels if demand.added(level) <= room)
        taken[index] = demand.added(keep)
        choices.append(Choice(keep, least <= free, _notice(demand, keep, free)))
    return choices


def _notice(demand: Demand, keep: str, free: float) -> str:
    spared = {store: size for store in SPARED[keep] if (size := demand.bytes_of(store))}
    if demand.setting != "auto" or not spared:
        return ""
    what = " or ".join(f"{store} ({readable(size)})" for store, size in spared.items())
    if recorded_keep(demand.folder) == keep:
        why = f"as an earlier run chose. To choose again, delete {demand.folder / RECORD}"
    else:
        why = f"which would fill over {USABLE_SHARE:.0%} of the {readable(free)} that is free"
    return f"{demand.folder.name} will not keep its {what}, {why}. The results are the same."
