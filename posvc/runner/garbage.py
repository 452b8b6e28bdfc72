"""Sparing the garbage collector work that would find nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def long_lived() -> Iterator[None]:
    """For a block that makes millions of objects which never die, as importing torch does."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
