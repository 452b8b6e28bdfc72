"""What FrameScore's network saw in a split's clips. It is kept, since every experiment needs it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from posvc.errors import PosvcError
from posvc.files import atomic, check_format

_KIND, _VERSION = "clip-vectors", 1


@dataclass(frozen=True)
class ClipVectors:
    vectors: dict[str, np.ndarray]
    failures: dict[str, str]  # why a clip has none

    def of(self, clip: str) -> np.ndarray:
        if clip not in self.vectors:
            raise PosvcError(
                f"FrameScore needs the frames of the clip '{clip}'. {self.failures[clip]}"
            )
        return self.vectors[clip]


def write_clip_vectors(path: Path, seen: ClipVectors) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(
            file,
            format=f"posvc-{_KIND}",
            version=_VERSION,
            clips=list(seen.vectors),
            vectors=np.array(list(seen.vectors.values())),
            failures=list(seen.failures.items()),
        )


def read_clip_vectors(path: Path) -> ClipVectors:
    with np.load(path) as stored:
        check_format(path, _KIND, _VERSION, stored["format"].item(), stored["version"].item())
        vectors = dict(zip(stored["clips"].tolist(), stored["vectors"], strict=True))
        return ClipVectors(vectors, dict(stored["failures"].tolist()))
