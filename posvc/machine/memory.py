"""Sparing a process the page faults of fresh memory, and searches for garbage that find none."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from glibc's malloc.h
NEVER = -1


def keep_freed_memory() -> None:
    """For the rest of this process. Otherwise glibc gives every large tensor back to the kernel."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, NEVER)


@contextmanager
def made_to_last() -> Iterator[None]:
    """The collector passes over all that exists by the block's end, in it and for ever after.

    Importing torch makes very many objects, which it would go through often, and again at exit.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
