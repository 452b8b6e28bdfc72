"""How the kernels are compiled, and where the machine code is kept."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from llvmlite import binding
from numba import njit

_INNER: dict[str, Any] = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
}

# Neither of these may allocate. In return, passing an array costs no reference counting.
inlined: Any = njit(**_INNER, forceinline=True)
kernel: Any = njit(**_INNER)


def entry_point(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls: without the GIL, and cached on disk."""
    function.__qualname__ += f"_{_build_name()}"
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        return njit(function, cache=True, **options)
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        return njit(function, **options)


def _build_name() -> str:
    """Gives each processor and each version of the kernels cache files of its own.

    Numba notices edits only to an entry point's own file, and unlike nodes that compile at the
    same time could overwrite each other's machine code.
    """
    folder = Path(__file__).parent
    digest = hashlib.sha256(binding.get_host_cpu_name().encode())
    digest.update(binding.get_host_cpu_features().flatten().encode())
    for source in [folder.parent / "parameters.py", *sorted(folder.glob("*.py"))]:
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]
