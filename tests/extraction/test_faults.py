"""A shard computes no clip twice: after a kill, a full disk, or a change to other clips."""

import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

from posvc.datasets.clips import Segment
from posvc.errors import PosvcError
from posvc.extraction import tracks
from posvc.extraction.frames import decode_shard
from posvc.files import hash_file
from posvc.store.parts import Donors
from tests.extraction.stages import make_shard, recipe_for
from tests.full_disk import disk_that_fills_at
from tests.video.films import cards, encode, sliding, whole

# Progress bars then go to memory, not to a file on the disk that fills.
pytestmark = pytest.mark.usefixtures("capsys")

STAGES = {"frames": ("video", "all"), "flow": ("flow", "flow"), "sequences": ("flow", "features")}

# Dies in the middle of the third video, while whatever it writes to is open.
KILLED_JOB = """
import os, signal, sys
from pathlib import Path
from posvc.backbones import runner
from posvc.video.decode import VideoReader
from tests.extraction.stages import make_shard, recipe_for
from tests.video.films import whole

def dying(reader, times, at=VideoReader.at):
    for index, frame in enumerate(at(reader, times)):
        if reader.path.stem == "2" and index == 3:
            os.kill(os.getpid(), signal.SIGKILL)
        yield frame

VideoReader.at = dying
folder, inputs, keep, *paths = sys.argv[1:]
runner._BATCH_VALUES["cpu"] = 1  # or these tiny clips would all wait in one batch
make_shard(Path(folder), [whole(Path(path)) for path in paths], recipe_for(inputs), keep)
"""


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    films = [cards(4), cards(5), sliding(40), cards(6)]
    return [whole(encode(folder / f"{n}.mp4", film)) for n, film in enumerate(films)]


@pytest.fixture
def opened(monkeypatch):
    """The names of the videos that are decoded from now on."""
    names, reader = [], tracks.open_reader
    monkeypatch.setattr(
        tracks, "open_reader", lambda path, *rest: names.append(path.stem) or reader(path, *rest)
    )
    return names


def contents(path):
    found = {}
    with h5py.File(path) as file:
        file.visititems(
            lambda name, item: found.update({name: item[()]} if hasattr(item, "shape") else {})
        )
    return found


def leftovers(folder):
    return [path for path in folder.rglob(".*") if path.suffix != ".lock"]


@pytest.mark.parametrize(
    "stage", ["frames", *(pytest.param(s, marks=pytest.mark.slow) for s in ("flow", "sequences"))]
)
def test_resume_after_kill(tmp_path, videos, opened, stage):
    inputs, keep = STAGES[stage]
    folder, paths = tmp_path / "killed", [video.path for video in videos]
    command = [sys.executable, "-c", KILLED_JOB, folder, inputs, keep, *paths]
    job = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    assert job.returncode == -signal.SIGKILL, job.stderr
    assert not (folder / f"{stage}.h5").exists()
    (folder / f".{stage}.h5.0123abcd.tmp").write_bytes(b"a shard that was being put together")

    make_shard(folder, videos, recipe_for(inputs), keep)
    assert opened == ["2", "3"]
    assert not leftovers(folder)
    make_shard(tmp_path / "unbroken", videos, recipe_for(inputs), keep)
    np.testing.assert_equal(*(contents(f / f"{stage}.h5") for f in (folder, tmp_path / "unbroken")))


def test_resume_after_full_disk(tmp_path, videos, opened):
    request, output = recipe_for("video").frames, tmp_path / "frames.h5"
    with disk_that_fills_at(100_000), pytest.raises(PosvcError, match=r"frames\.h5.*disk is full"):
        decode_shard(videos, request, output, "key", 1)
    assert not output.exists()
    opened.clear()
    decode_shard(videos, request, output, "key", 1)
    assert opened == ["2", "3"]
    assert not leftovers(tmp_path)
    decode_shard(videos, request, tmp_path / "unbroken.h5", "key", 1)
    np.testing.assert_equal(contents(output), contents(tmp_path / "unbroken.h5"))


@pytest.mark.parametrize("stage", STAGES)
def test_a_disk_that_fills_at_any_moment_leaves_no_broken_shard(tmp_path, videos, stage):
    inputs, keep = STAGES[stage]
    videos, recipe = videos[:2], recipe_for(inputs)
    make_shard(tmp_path / "unbroken", videos, recipe, keep)
    size = (tmp_path / "unbroken" / f"{stage}.h5").stat().st_size
    for limit in np.geomspace(1, size - 1, 25).astype(int):
        with disk_that_fills_at(limit), pytest.raises(PosvcError, match="disk is full"):
            make_shard(tmp_path, videos, recipe, keep)
        assert not (tmp_path / f"{stage}.h5").exists()
    make_shard(tmp_path, videos, recipe, keep)
    np.testing.assert_equal(
        *(contents(f / f"{stage}.h5") for f in (tmp_path, tmp_path / "unbroken"))
    )


def test_changed_settings_resume_nothing(tmp_path, videos, opened):
    request, output = recipe_for("video").frames, tmp_path / "frames.h5"
    with disk_that_fills_at(100_000), pytest.raises(PosvcError):
        decode_shard(videos, request, output, "old", 1)
    opened.clear()
    decode_shard(videos, request, output, "new", 1)
    assert opened == ["0", "1", "2", "3"]
    assert not leftovers(tmp_path)


def planned(videos):
    return [replace(video, content=hash_file(video.path)) for video in videos]


@pytest.mark.parametrize("stage", STAGES)
def test_only_new_and_replaced_videos_are_computed(tmp_path, videos, opened, stage):
    inputs, keep = STAGES[stage]
    recipe, old = recipe_for(inputs), tmp_path / "old"
    make_shard(old, planned(videos[:2]), recipe, keep)
    renamed = replace(videos[1], id="new name", segments=(Segment("new name"),))
    now = planned([replace(videos[0], path=videos[3].path), renamed])
    opened.clear()
    make_shard(tmp_path / "new", now, recipe, keep, donors=Donors([old]))
    assert opened == ["3"]
    make_shard(tmp_path / "afresh", now, recipe, keep)
    np.testing.assert_equal(*(contents(tmp_path / f / f"{stage}.h5") for f in ("new", "afresh")))


@pytest.mark.parametrize("reason", ["other settings", "damaged"])
def test_another_shard_is_not_trusted_blindly(tmp_path, videos, opened, reason):
    request, old = recipe_for("video").frames, tmp_path / "shard-old.h5"
    decode_shard(planned(videos[:1]), request, old, "key", 1)
    if reason == "damaged":
        old.write_bytes(old.read_bytes()[:2000])
    key = "other" if reason == "other settings" else "key"
    decode_shard(
        planned(videos[:1]), request, tmp_path / "shard-new.h5", key, 1, Donors([tmp_path])
    )
    assert opened == ["0", "0"]
    assert old.exists()


def test_a_shard_replaces_only_a_predecessor_all_of_whose_clips_it_holds(tmp_path, videos, opened):
    def decode(name, chosen):
        donors = Donors([tmp_path / "mine", tmp_path / "theirs"])
        output = tmp_path / f"{name}.h5"
        decode_shard(planned(chosen), recipe_for("video").frames, output, "key", 1, donors)
        return {str(path.relative_to(tmp_path)) for path in tmp_path.glob("*/*.h5")}

    decode("theirs/shard-a", videos[:1])
    decode("mine/shard-a", videos[:1])
    assert decode("mine/shard-b", videos[:2]) == {"theirs/shard-a.h5", "mine/shard-b.h5"}
    assert "mine/shard-b.h5" in decode("mine/shard-c", videos[1:2])
    assert opened == ["0", "1"]


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("becomes", ["another video", "junk"])
def test_a_video_that_changed_since_the_plan_is_not_stored(tmp_path, videos, stage, becomes):
    inputs, keep = STAGES[stage]
    path = Path(shutil.copy(videos[0].path, tmp_path))
    video = planned([replace(videos[0], path=path)])
    path.write_bytes(videos[1].path.read_bytes() if becomes == "another video" else b"junk")
    with pytest.raises(PosvcError, match=r"0\.mp4 has changed since this run was planned"):
        make_shard(tmp_path / "out", video, recipe_for(inputs), keep)
    assert not list(tmp_path.rglob("*.h5"))
