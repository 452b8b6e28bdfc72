"""The one kind of error that users see without a traceback."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class PosvcError(Exception):
    """A problem that the user can fix. The message names the cause and the cure."""


def advice(error: Exception) -> str | None:
    """What to tell the user, unless the fault is in the code."""
    if isinstance(error, PosvcError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"The disk under {Path.cwd()} is full. Free some space and run the command again."
    if isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EROFS):
        return f"{error.filename}: {error.strerror}. Get access to it, or work in another folder."
    return None


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the process with the advice alone, which Snakemake would wrap in a traceback."""
    try:
        yield
    except Exception as error:
        if message := advice(error):
            sys.exit(f"posvc: {message}")
        raise
