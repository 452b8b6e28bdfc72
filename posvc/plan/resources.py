"""What jobs ask of the machine or the cluster."""

from collections.abc import Callable

from posvc.gpus import visible_gpus

# A long job takes one slot and a download takes them all, with priority. So downloads finish,
# or fail, before any long job starts, yet a new download gives no finished job a new input.
SLOTS = 100_000
MOST_THREADS = 4


def job_threads(cores: int | None) -> int:
    """Jobs side by side use cores better than threads in one job do."""
    return MOST_THREADS if cores is None else max(1, min(MOST_THREADS, cores // 2))


def doubling(first: int) -> Callable[..., int]:
    """A resource that doubles with each retry."""
    return lambda wildcards, attempt: first * 2 ** (attempt - 1)


def limits(local: bool) -> dict[str, int]:
    gpus = len(visible_gpus()) if local else 0
    return {"slots": SLOTS, **({"gpu": gpus} if gpus else {})}
