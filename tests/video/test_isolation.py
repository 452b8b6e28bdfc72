"""A crash in the decoder is the video's fault. A kill is not."""

import signal
from pathlib import Path

import pytest

from posvc.errors import Unreadable
from posvc.extraction.frames import decode_shard
from posvc.settings.video import FrameRequest
from posvc.store import hdf5
from posvc.video import isolation
from posvc.video.decode import open_reader
from posvc.video.probe import is_retouched, video_problem
from tests.video.films import cards, encode, numbers, whole

REQUEST = FrameRequest("rgb", 16, fps=10)
# Files are named for the signal that they bring, and for the frame at which they do.
SABOTAGE = """
import os
from posvc.video import container

def packets(file, read=container.VideoFile.packets):
    number, _, place = file.path.stem.partition("-at-")
    for index, packet in enumerate(read(file)):
        if place == str(index) and (not index or file.stream.codec_context.is_open):
            os.kill(os.getpid(), int(number))
        yield packet

container.VideoFile.packets = packets
"""


@pytest.fixture
def sabotaged(monkeypatch):
    monkeypatch.setattr(isolation, "WORKER", SABOTAGE + isolation.WORKER)
    monkeypatch.setattr(isolation, "_idle", [])
    yield
    isolation._end_idle()


def film(folder, name):
    return encode(folder / f"{name}.mkv", cards(), codec_options={"bf": "0"})


def test_a_crash_costs_only_its_video(tmp_path, sabotaged):
    names = ["before", f"{signal.SIGSEGV:d}-at-9", "between", f"{signal.SIGABRT:d}-at-0", "after"]
    videos = [whole(film(tmp_path, name)) for name in names]
    decode_shard(videos, REQUEST, tmp_path / "frames.h5", "key", 1)
    with hdf5.open_file(tmp_path / "frames.h5") as file:
        assert set(file) == set(names[::2])
        failures = hdf5.read_header(file, "frames").failures
    assert "-at-9.mkv crashes the decoder (Segmentation fault" in failures[names[1]]
    assert failures[names[3]] == video_problem(videos[3].path)
    assert not is_retouched(videos[3].path)


@pytest.mark.parametrize("kill", [signal.SIGKILL, signal.SIGTERM])
def test_a_kill_fails_the_job(tmp_path, sabotaged, kill):
    videos = [whole(film(tmp_path, f"{kill:d}-at-9"))]
    with pytest.raises(Unreadable, match=r"decoder of .*-at-9\.mkv was ended"):
        decode_shard(videos, REQUEST, tmp_path / "frames.h5", "key", 1)


def test_a_crash_that_does_not_come_again_costs_nothing(tmp_path):
    path = film(tmp_path, "a")
    frames = open_reader(path, REQUEST).at(n / 10 for n in range(20))
    worker = isolation._idle[-1].process
    first = next(frames)
    worker.send_signal(signal.SIGSEGV)
    assert numbers([first, *frames]) == list(range(20))
    assert worker.poll() == -signal.SIGSEGV


def test_one_worker_serves_many_videos_wherever_the_caller_goes(tmp_path, monkeypatch):
    video_problem(tmp_path)
    workers = list(isolation._idle)
    for name in "ab":
        monkeypatch.chdir(film(tmp_path / name, name).parent)
        next(open_reader(Path(f"{name}.mkv"), REQUEST).at([0, 1]))
    assert isolation._idle == workers
