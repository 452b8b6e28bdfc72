"""Say what a change to the code means for stored results.

    python tools/lock_versions.py                        # lists the code that differs from its lock
    python tools/lock_versions.py --same decode extract  # their results are as before
    python tools/lock_versions.py --changed family-gfn   # its results differ: a new version

tests/versions then holds each answer to the golden outputs.
"""

import argparse
import sys
from pathlib import Path

from posvc.plan.versions import MODULES, STAGES, Versions, lock_of, read_lock
from posvc.store.digests import Digests

HEADER = "# Written by tools/lock_versions.py: each version, and the fingerprint of its code.\n"


def unlocked() -> dict[str, str]:
    """The fingerprint of each unit whose code is not what its lock says."""
    versions = Versions(Digests(), Path())
    return {
        unit: versions.fingerprint(unit) for unit in (*STAGES, *MODULES) if "+" in versions.of(unit)
    }


def relock(unit: str, fingerprint: str, changed: bool) -> None:
    entries = read_lock(lock_of(unit))
    entries[unit] = (entries[unit][0] + changed if unit in entries else 1), fingerprint
    lines = (
        f'{name} = {{version = {v}, fingerprint = "{f}"}}\n' for name, (v, f) in entries.items()
    )
    lock_of(unit).write_text(HEADER + "".join(lines))


if __name__ == "__main__":
    differing = unlocked()
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    for answer in ("--same", "--changed"):
        parser.add_argument(answer, nargs="+", default=[], choices=list(differing), metavar="UNIT")
    answers = parser.parse_args()
    for name in dict.fromkeys([*answers.same, *answers.changed]):
        relock(name, differing.pop(name), changed=name in answers.changed)
    sys.exit(
        f"Say whether these give the --same results or --changed ones: {' '.join(differing)}"
        if differing
        else 0
    )
