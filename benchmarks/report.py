"""The report at real size: how large it is, and how soon Chromium answers."""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from benchmarks.harness import data_folder
from posvc.report.page import write_report
from tests.report.browser import browser
from tests.report.real_size import real_size_job

ROUNDS = 5
DRAWN = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
VIEWS = {
    "a search of every caption": "clips?q=guitar",
    "a sort by disagreement": "clips?sort=apart",
    "a comparison": "compare?a=gfn-rl&b=sa-lstm",
    "an experiment's words": "words",
}


def browser_seconds() -> float:
    """The CPU time of all of Chromium's processes, which other work on the machine hardly moves."""
    return sum(sum(child.cpu_times()[:4]) for child in psutil.Process().children(recursive=True))


def timed(action: Callable[..., object], *arguments: object) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), browser_seconds()
    action(*arguments)
    return time.perf_counter() - wall, browser_seconds() - cpu


def measure(page: Path) -> None:
    rounds: dict[str, list[tuple[float, float]]] = {}
    with browser(page.with_name("profile")) as tab:

        def open_page() -> None:
            tab.open(page)
            tab.evaluate(DRAWN)

        open_page()  # Chromium's own start is not the page's.
        for _ in range(ROUNDS):
            rounds.setdefault("opening", []).append(timed(open_page))
            for name, view in VIEWS.items():
                script = f"location.hash = '{view}'; {DRAWN}"
                rounds.setdefault(name, []).append(timed(tab.evaluate, script))
    for name, found in rounds.items():
        wall, cpu = map(statistics.median, zip(*found, strict=True))
        slowest = max(seconds for seconds, _ in found)
        print(f"{name}: {wall:.2f} s (at most {slowest:.2f} s), {cpu:.2f} s of CPU")


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        job, page = real_size_job(data_folder(), Path(folder)), Path(folder) / "report.html"
        start = time.process_time()
        write_report(job, page)
        seconds = time.process_time() - start
        print(f"{page.stat().st_size / 1e6:.1f} MB, written in {seconds:.0f} s of CPU")
        measure(page)


if __name__ == "__main__":
    main()
