"""The version of each stage, backbone type and family, as the identity of a result has it.

A lock gives a version and the fingerprint that its code had then. Code that still has that
fingerprint counts by the version alone, so a release reruns only what it declares to have changed.
"""

import tomllib
from functools import cache
from pathlib import Path

from posvc.plan.fingerprints import PACKAGE, fingerprint, sources_of
from posvc.settings.backbones import BACKBONE_MODULES
from posvc.settings.families import BUILT_IN
from posvc.settings.load import workflow_folder
from posvc.store.digests import Digests
from posvc.store.record import recorded_versions

STAGES = ("render_demo", "decode", "compute_flow", "extract", "tag", "vocabulary", "train")
MODULES = {f"backbone-{name}": module for name, module in BACKBONE_MODULES.items()}
MODULES |= {f"family-{name}": module for name, module in BUILT_IN.items()}
# Code that a stage imports, but that has a version of its own.
APART = {
    "compute_flow": ["video"],
    "extract": ["video", "flow", "extraction.flow", "extraction.imported"],
    "train": ["backbones", "video"],
}


class Versions:
    """`record` has those that a folder last ran with, which stand if code is not `tracked`."""

    def __init__(self, digests: Digests, record: Path, tracked: bool = True) -> None:
        self._digests, self.tracked, self._held = (
            digests,
            tracked,
            {} if tracked else recorded_versions(record),
        )
        self.of = cache(self._version)

    def fingerprint(self, unit: str) -> str:
        if unit in MODULES:
            return fingerprint(self._digests, sources_of(MODULES[unit]))
        shared = sources_of("posvc.models.streams") if unit == "train" else []  # by users' families
        return fingerprint(self._digests, [script(unit), *shared], APART.get(unit, []))

    def _version(self, unit: str) -> str:
        version, locked = read_lock(lock_of(unit)).get(unit, (0, ""))
        found = self.fingerprint(unit)
        return self._held.get(unit) or (f"{version}" if found == locked else f"{version}+{found}")


def script(name: str) -> Path:
    return workflow_folder() / "workflow_scripts" / f"{name}.py"


def lock_of(unit: str) -> Path:
    """A family's lies in its own folder."""
    package = MODULES[unit] if unit.startswith("family-") else "posvc.plan"
    return PACKAGE.parent.joinpath(*package.split("."), "versions.lock")


def read_lock(lock: Path) -> dict[str, tuple[int, str]]:
    entries = tomllib.loads(lock.read_text()) if lock.exists() else {}
    return {unit: (entry["version"], entry["fingerprint"]) for unit, entry in entries.items()}
