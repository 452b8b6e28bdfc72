"""Meeting a full disk with HDF5 still in one piece."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def deferring_errors(path: Path) -> Iterator[io.FileIO]:
    """A new file whose first failed write is raised only when the block ends.

    Once HDF5 has seen a write fail, it can no longer close the file, and its error hides the cause.
    """
    with _QuietFile(path, "w+") as file:
        try:
            yield file
        finally:
            if file.error:
                raise file.error


class _QuietFile(io.FileIO):
    error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data)
        try:
            while rest and not self.error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return 0
