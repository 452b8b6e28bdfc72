"""Snakemake pickles a job's params and config, and a conda environment may have another Python.

Plain data and our own classes load anywhere. A Path does not: Python 3.13 pickles it as
`pathlib._local.PosixPath`, which no earlier Python has.
"""

import copyreg
import pkgutil
from pathlib import Path


class _PublicPath:
    """Loads as `pathlib.Path` itself, so that a user's own script needs nothing of posvc."""

    def __call__(self, text: str) -> Path:
        return Path(text)

    def __reduce__(self) -> tuple[object, ...]:
        return pkgutil.resolve_name, ("pathlib:Path",)


def pickle_paths_portably() -> None:
    public = _PublicPath()
    copyreg.pickle(type(Path()), lambda path: (public, (str(path),)))
