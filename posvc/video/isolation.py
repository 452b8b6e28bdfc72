"""Running FFmpeg in a process of its own, so that a crash in it costs one video and not the job.

A worker is started when none is idle, and then serves one video after another. It is not forked,
since its caller may have threads and a GPU.
"""

import atexit
import os
import resource
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, TypeVar

from posvc.errors import PosvcError, Unreadable
from posvc.video.limits import BadVideo, blame

T = TypeVar("T")

CRASHES = {signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL}
# Ctrl-C is for the caller, who ends the worker if need be.
WORKER = (
    "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "from posvc.video.isolation import serve; serve()"
)


def call(path: Path, function: Callable[..., T], *arguments: object) -> T:
    """`function(path, *arguments)`, in a worker."""
    with isolated(path, function) as ask:
        return ask(path, *arguments)


@contextmanager
def isolated(path: Path, function: Callable[..., T]) -> Iterator[Callable[..., T]]:
    """A worker's copy of `function`, which reads `path`. It may keep state, but only as a cache.

    An earlier video may have spoilt a worker's memory, so only a second crash, in a new worker,
    is this video's fault.
    """
    worker = _borrow(path)

    def ask(*arguments: object) -> T:
        nonlocal worker
        with suppress(_Crash):
            return worker.ask(path, function, arguments)
        worker = _Worker(path)
        try:
            return worker.ask(path, function, arguments)
        except _Crash as crash:
            raise BadVideo(
                f"{path} crashes the decoder ({crash}). Get a new copy, or convert it to H.264."
            ) from None

    try:
        yield ask
    finally:
        worker.give_back()


class _Crash(Exception):
    pass


class _Worker:
    def __init__(self, path: Path) -> None:
        self._has_function = False
        search_path = os.pathsep.join(map(os.path.abspath, sys.path))
        with blame(path):
            self._line, far_end = Pipe()
            with far_end:
                self.process = subprocess.Popen(
                    [sys.executable, "-P", "-c", WORKER],
                    stdin=far_end.fileno(),
                    env=os.environ | {"PYTHONPATH": search_path, "OPENBLAS_NUM_THREADS": "1"},
                )
        with suppress(_Crash), self._talking(path):
            self._line.recv()
            return
        raise Unreadable(f"{path} cannot be read: PyAV crashes as it starts. Install it again.")

    def ask(self, path: Path, function: Callable[..., Any], arguments: tuple[object, ...]) -> Any:
        with self._talking(path):
            task = None if self._has_function else (Path.cwd(), path, function)
            self._line.send((task, arguments))
            self._has_function = True
            answer = self._line.recv()
        if isinstance(answer, PosvcError):
            raise answer
        return answer

    def give_back(self) -> None:
        with suppress(OSError):  # It has ended.
            self._line.send(None)
            self._has_function = False
            _idle.append(self)

    def end(self) -> None:
        self._line.close()
        self.process.kill()
        self.process.wait()

    @contextmanager
    def _talking(self, path: Path) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            hung_up = isinstance(error, EOFError | OSError)
            if hung_up:
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(5)
            self.end()
            if not hung_up:
                raise
            status = self.process.returncode
            how = signal.strsignal(-status) if status < 0 else f"status {status}"
            if -status in CRASHES:
                raise _Crash(how) from None
            raise Unreadable(
                f"The decoder of {path} was ended ({how}). If memory ran out, give the job more. "
                "Run the command again."
            ) from None


_idle: list[_Worker] = []
os.register_at_fork(after_in_child=_idle.clear)


def _borrow(path: Path) -> _Worker:
    with suppress(IndexError):
        while (worker := _idle.pop()).process.poll() is not None:
            worker.end()
        return worker
    return _Worker(path)


@atexit.register
def _end_idle() -> None:
    while _idle:
        _idle.pop().end()


def serve() -> None:
    """The worker's life, which ends with its caller's."""
    import av  # noqa: F401  A broken installation must fail here, and not count against a video.

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    line = Connection(sys.stdin.fileno())
    with suppress(EOFError, OSError):
        line.send("ready")
        while True:
            _serve_one(line)
    os._exit(0)


def _serve_one(line: Connection) -> None:
    """Answer with one function until it is given back. What it holds open then goes with it."""
    while request := line.recv():
        task, arguments = request
        if task:
            folder, path, function = task
        try:
            with blame(path):
                if task:
                    os.chdir(folder)
                answer = function(*arguments)
        except PosvcError as error:
            answer = error
        line.send(answer)
        del answer
