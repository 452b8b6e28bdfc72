"""Tickets: one small file per job, which holds its function call and tells Snakemake to run it.

A ticket is named by its job's key and is an input of that job. While the job's last finished run
had another key, the ticket is dated now, so the outputs look stale; otherwise it is dated 1970.
Unlike Snakemake's record of params, this survives the loss of `.snakemake/`.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from posvc.files import read_versioned, to_json, write_text

VERSION = 1


@dataclass(frozen=True)
class Ticket:
    path: Path

    @property
    def key(self) -> str:
        return self.path.stem

    @property
    def lock(self) -> Path:
        return self.path.with_name("lock")

    @property
    def timing(self) -> Path:
        return self.path.with_name("timing.tsv")

    @property
    def _receipt(self) -> Path:
        return self.path.with_name("finished")

    @property
    def is_finished(self) -> bool:
        return self._receipt.exists() and self._receipt.read_text() == self.key

    def issue(self, content: Mapping[str, object]) -> None:
        text = to_json({"format": "posvc-ticket", "version": VERSION, **content})
        if not self.path.exists() or self.path.read_text() != text:
            # Not synced to disk: there are thousands, and the next plan mends a torn one.
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.write_text(text)
        os.utime(self.path, (0, 0) if self.is_finished else None)

    def read(self) -> dict[str, Any]:
        return read_versioned(self.path, "ticket", VERSION)

    def void(self) -> None:
        self._receipt.unlink(missing_ok=True)

    def finish(self) -> None:
        write_text(self._receipt, self.key)
        for other in self.path.parent.glob("*.json"):
            if other != self.path:
                other.unlink(missing_ok=True)
