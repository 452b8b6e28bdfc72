"""A job's time and memory, in the columns of Snakemake's benchmark files."""

import re
import resource
import sys
from pathlib import Path

from posvc.files import write_text


def record_timing(path: Path, importing: float, seconds: float) -> None:
    row = f"{seconds:.3f}\t{_peak_megabytes():.0f}\t{importing:.3f}"
    write_text(path, f"s\tmax_rss\timport_s\n{row}\n")


def _peak_megabytes() -> float:
    """Of this process or its largest child, such as Java."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    if sys.platform == "darwin":
        return max(children, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss) / 2**20
    # On Linux, a process's own ru_maxrss starts at its parent's.
    (own,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return max(children, int(own)) / 2**10
