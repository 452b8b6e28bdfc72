"""The one kind of error that users see without a traceback."""

import errno
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Control characters, line separators, overrides of the text's direction, and undecodable bytes.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# Libraries in Rust or C++ pass on only the system's words. The last are those of `tempfile`.
_NO_ROOM_WORDS = (*map(os.strerror, _NO_ROOM), "No usable temporary directory")


def printable(text: str, keep: str = "") -> str:
    r"""Spell out, as \x1b or \t, what a terminal or a table would obey, unless it is in `keep`."""
    return _UNPRINTABLE.sub(lambda m: m[0] if m[0] in keep else ascii(m[0])[1:-1], text)


class PosvcError(Exception):
    """A problem that the user can fix. The message names the cause and the cure."""

    def __str__(self) -> str:
        return printable(super().__str__(), keep="\n")


class Fallback(UserWarning):
    """A fast way failed its check on this machine, and a slower one does its work."""


class Unreadable(PosvcError):
    """The machine failed to read a file. That says nothing of the file, which is not marked bad."""


def read_failure(path: Path, error: Exception) -> Unreadable:
    reason, cure = getattr(error, "strerror", None) or error, "Check it and its disk"
    if isinstance(error, MemoryError):
        reason, cure = "out of memory", "Give the job more memory"
    elif isinstance(error, PermissionError):
        cure = "Allow yourself to read it"
    return Unreadable(f"{path} cannot be read ({reason}). {cure}, and run the command again.")


class Damaged(PosvcError):
    """A stored file whose bytes are wrong. A job that meets one of its inputs so sets it aside."""

    def __init__(self, path: Path, fault: object) -> None:
        super().__init__(f"{path} is damaged ({fault}).")
        self.path = path


class DiskFull(PosvcError):
    """Any writer's lack of room, in the same words."""


def full_disk(error: BaseException | None, path: Path | None = None) -> DiskFull | None:
    """The lack of room behind `error`, whichever library met it and however it was wrapped."""
    while error:
        if isinstance(error, DiskFull):
            return error
        worded = not isinstance(error, PosvcError) and any(w in str(error) for w in _NO_ROOM_WORDS)
        if worded or getattr(error, "errno", None) in _NO_ROOM:
            named = path or getattr(error, "filename2", None) or getattr(error, "filename", None)
            where = named or f"under {Path.cwd()}, in TMPDIR, or to where output is sent"
            return DiskFull(
                f"There is no room to write {where}: the disk is full, or a quota is reached. "
                "Free some space and run the same command again; finished work is kept."
            )
        error = error.__cause__ or error.__context__
    return None


def advice(error: Exception) -> str | None:
    """What to tell the user, unless the fault is in the code."""
    if isinstance(said := full_disk(error) or error, PosvcError):
        return str(said)
    if isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EROFS):
        name = printable(str(error.filename))
        return f"{name}: {error.strerror}. Get access to it, or work in another folder."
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
