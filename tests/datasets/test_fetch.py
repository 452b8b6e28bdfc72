"""`posvc fetch`, against a server on the loopback address."""

import hashlib
import io
import json
import random
import shutil
import stat
import tarfile
import zipfile
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock
from typer.testing import CliRunner

from posvc.cli import app
from posvc.datasets.releases import RELEASES
from posvc.errors import PosvcError
from tests.datasets.helpers import contents, counts
from tests.downloads.server import serving

NAMES = ["-4wsuPCjDBc_5_15", "d7Gs0uGFLh0_5_13", "kWLNZzuo3do_86_93"]
CLIPS = {name: random.Random(name).randbytes(150_000) for name in NAMES}
DESCRIPTIONS = "".join(["# Captions\n", *(f"{name} a dog runs\n" for name in NAMES)]).encode()
TAR, TEXT = "YouTubeClips.tar", "AllVideoDescriptions.txt"
VIDEOS = Path("data/msvd/videos")


def tar_of(files, *more):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as tar:
        for entry in more:
            tar.addfile(entry)
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return stream.getvalue()


def zip_of(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def clips_tar(clips=CLIPS):
    return tar_of({f"YouTubeClips/{name}.avi": content for name, content in clips.items()})


def md5(content):
    return f"md5:{hashlib.md5(content).hexdigest()}"


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """It stands in for the publishers too, so that no test can reach them."""
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    with serving(monkeypatch, {TAR: clips_tar(), TEXT: DESCRIPTIONS}) as server:
        for name, release in RELEASES.items():
            checksum = md5(server.files[TAR]) if name == "msvd" else release.checksum
            local = replace(release, folder_url=f"{server.url}/publishers/", checksum=checksum)
            monkeypatch.setitem(RELEASES, name, local)
        yield server


def fetch(*arguments, **keys):
    command = ["fetch", *map(str, arguments)]
    return CliRunner().invoke(app, command, catch_exceptions=False, **keys).stdout


def unpacked():
    return {file.stem: file.read_bytes() for file in VIDEOS.glob("*")}


def ranges(server):
    return [asked for method, name, asked in server.requests if (method, name) == ("GET", TAR)]


def test_a_fetched_dataset_is_found_whole_and_fetching_again_does_nothing(server):
    printed = fetch("msvd")
    assert f"{TAR} (461kB) from {server.url}/publishers/{TAR}" in printed
    found = contents("msvd")
    assert (counts(found), found.notes) == ((1, 1, 1, 3), [])
    assert {video.id: video.path.read_bytes() for video in found.videos} == CLIPS
    assert not list(Path("data/msvd/.downloads").glob("*.*"))
    server.requests.clear()
    assert "nothing to do" in fetch("msvd")
    assert server.requests == []
    (VIDEOS / f"{NAMES[0]}.avi").unlink()
    assert "added 1 " in fetch("msvd")
    assert unpacked() == CLIPS


def test_at_a_terminal_nothing_is_downloaded_without_a_yes(server, monkeypatch):
    terminal = SimpleNamespace(stdin=SimpleNamespace(isatty=lambda: True))
    monkeypatch.setattr(import_module("posvc.cli.fetch"), "sys", terminal)
    assert "461kB" in fetch("msvd", input="n\n")
    assert {method for method, _, _ in server.requests} == {"HEAD"}
    assert not Path("data").exists()
    fetch("msvd", "--yes")
    assert unpacked() == CLIPS


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_cut_connection_is_taken_up_again(server, honours_ranges):
    server.cuts, server.ranges = [2**17, 2**16], honours_ranges
    fetch("msvd")
    assert unpacked() == CLIPS
    assert ranges(server) == [None, "bytes=131072-", f"bytes={2**16 + 2**17 * honours_ranges}-"]


@pytest.mark.parametrize("changed", [False, True])
def test_a_later_run_goes_on_unless_the_file_has_changed(server, changed):
    server.cuts = [2**17, *[0] * 7]
    with pytest.raises(PosvcError, match=r"connection was cut.*same command again"):
        fetch("msvd")
    assert unpacked() == {}
    clips = {name: content[::-1] if changed else content for name, content in CLIPS.items()}
    server.files[TAR] = clips_tar(clips)
    fetch("msvd", "--checksum", "any")
    assert (unpacked(), ranges(server)[-1]) == (clips, "bytes=131072-")


def test_a_busy_server_is_waited_for(server):
    server.refusals = [(429, "30"), (503, None)]
    fetch("msvd")
    assert (unpacked(), server.waits) == (CLIPS, [30, 2])


def test_a_damaged_download_is_refused_and_then_made_again(server):
    good = server.files[TAR]
    server.files[TAR] = good[:9000] + bytes([good[9000] ^ 1]) + good[9001:]
    with pytest.raises(PosvcError, match=f"has the checksum md5:.*, not {md5(good)}"):
        fetch("msvd")
    assert unpacked() == {}
    server.files[TAR] = good
    fetch("msvd")
    assert unpacked() == CLIPS


@pytest.mark.parametrize("form", ["as told", "sha256", "any"])
@pytest.mark.parametrize("path", ["mirror", "mirror/", f"mirror/{TAR}"])
def test_a_mirror_with_another_checksum_can_be_accepted(server, form, path):
    clips = dict.fromkeys(NAMES, b"smaller")
    server.files[TAR] = archive = clips_tar(clips)
    with pytest.raises(PosvcError, match=f"/mirror/{TAR} has .* --checksum {md5(archive)}$"):
        fetch("msvd", "--from", f"{server.url}/{path}")
    given = {"as told": md5(archive), "sha256": hashlib.sha256(archive).hexdigest(), "any": "any"}
    fetch("msvd", "--from", f"{server.url}/{path}", "--checksum", given[form])
    assert (unpacked(), ranges(server)) == (clips, [None])


@pytest.mark.parametrize("name", ["", "copy.tar"])
def test_an_archive_on_disk_is_used_and_left_there(server, tmp_path, name):
    (tmp_path / (name or TAR)).write_bytes(server.files[TAR])
    (tmp_path / TEXT).write_bytes(DESCRIPTIONS)
    assert "set videos: other/videos" in fetch("msvd", "--from", tmp_path / name, "--into", "other")
    assert len(list(Path("other/videos").iterdir())) == 3
    assert server.requests == []
    assert (tmp_path / (name or TAR)).exists() and (tmp_path / TEXT).exists()


def test_a_users_files_are_never_replaced():
    mine = {
        VIDEOS / f"{NAMES[0]}.avi": b"mended",
        VIDEOS / f"{NAMES[1]}.mp4": b"converted",
        Path("data/msvd/annotations", TEXT): DESCRIPTIONS.replace(b"dog", b"cat"),
    }
    for path, content in mine.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    assert "It had 2 already" in fetch("msvd")
    assert {path: path.read_bytes() for path in mine} == mine
    assert [v.path.suffix for v in contents("msvd").videos] == [".avi", ".mp4", ".avi"]
    assert "nothing to do" in fetch("msvd")


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE, "zip"])
def test_a_link_is_skipped_and_never_followed(server, tmp_path, kind):
    """One link is named as a video is, and one as the videos' folder."""
    files = {f"YouTubeClips/out/{name}.avi": content for name, content in CLIPS.items()}
    names = "YouTubeClips/out", "YouTubeClips/b_1_2.avi"
    links = [(zipfile.ZipInfo if kind == "zip" else tarfile.TarInfo)(name) for name in names]
    for link in links:
        if kind == "zip":
            link.external_attr = (stat.S_IFLNK | 0o777) << 16
        else:
            link.type, link.linkname = kind, str(tmp_path)
    targets = dict.fromkeys(links, str(tmp_path))
    server.files[TAR] = zip_of(targets | files) if kind == "zip" else tar_of(files, *links)
    fetch("msvd", "--checksum", md5(server.files[TAR]))
    assert unpacked() == CLIPS
    assert len(list(tmp_path.rglob("*.avi"))) == len(CLIPS)


@pytest.mark.parametrize("kind", ["up", "absolute", "zip up"])
def test_nothing_leads_outside_the_folder(server, tmp_path, kind):
    good = {"YouTubeClips/out/a_1_2.avi": b"x"}
    server.files[TAR] = {
        "up": tar_of(good | {"YouTubeClips/../../../../escaped.avi": b"x"}),
        "absolute": tar_of(good | {f"{tmp_path}/escaped.avi": b"x"}),
        "zip up": zip_of(good | {"..\\..\\..\\escaped.avi": b"x"}),
    }[kind]
    with pytest.raises(PosvcError, match=r"leads outside its folder.*Nothing was"):
        fetch("msvd", "--checksum", "any")
    assert list(tmp_path.rglob("*.avi")) == []


def test_a_refused_archive_whose_checksum_is_right_is_kept(server):
    server.files[TAR] = archive = tar_of({"README": b"x"})
    for _ in range(2):
        with pytest.raises(PosvcError, match=r"holds no \*\.avi.* kept as ") as refusal:
            fetch("msvd", "--checksum", md5(archive))
    assert Path(str(refusal.value).split()[-1].rstrip(".")).read_bytes() == archive
    assert ranges(server) == [None]


def test_a_mistyped_checksum_costs_no_download(server):
    for _ in range(2):
        with pytest.raises(PosvcError, match="has the checksum"):
            fetch("msvd", "--checksum", "0" * 32)
    fetch("msvd")
    assert (unpacked(), ranges(server)) == (CLIPS, [None])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (TAR, None, "404"),
        (TAR, clips_tar()[:200_000], "not a whole tar or zip"),
        (TAR, b"<html>Log in</html>", "not a whole tar or zip"),
        (TAR, tar_of({"README": b"x"}), r"holds no \*\.avi"),
        (TAR, tar_of({"a/x.avi": b"1", "b/x.avi": b"2"}), "x.avi 2 times"),
        (TEXT, b"<html>Log in</html>", "does not hold the captions"),
        (TEXT, b"", "does not hold the captions"),
    ],
    ids=range(7),
)
def test_what_is_not_the_dataset_is_named_and_not_kept(server, name, content, message):
    good = server.files.pop(name)
    if content is not None:
        server.files[name] = content
    with pytest.raises(PosvcError, match=message):
        fetch("msvd", "--checksum", "any")
    assert unpacked() == {}
    server.files[name] = good
    fetch("msvd", "--checksum", "any")
    assert (unpacked(), counts(contents("msvd"))) == (CLIPS, (1, 1, 1, 3))


def test_fewer_videos_than_captions_are_counted(server):
    server.files[TAR] = clips_tar({NAMES[0]: b"x"})
    printed = fetch("msvd", "--checksum", "any")
    assert "captions of 3 videos, and 1 of those" in printed and "only_present" in printed


def test_msrvtt(server):
    names = ["video0", "video6513", "video7010"]
    coco = {"annotations": [{"image_id": name, "id": 0, "caption": "a dog"} for name in names]}
    files = {f"MSRVTT/videos/{part}/{n}.mp4": part for n in names for part in ("all", "tmp")}
    server.files["MSRVTT.zip"] = zip_of(
        files | {"MSRVTT/annotation/MSR_VTT.json": json.dumps(coco)}
    )
    with pytest.raises(PosvcError, match="not sha256:d8b3a79aee98"):
        fetch("msrvtt")
    fetch("msrvtt", "--checksum", "any")
    found = contents("msrvtt")
    assert counts(found) == (1, 1, 1, 3)
    assert [video.path.read_text() for video in found.videos] == ["all"] * 3


def test_activitynets_captions_and_where_to_ask_for_its_videos(server):
    entry = {"duration": 9, "timestamps": [[0, 5]], "sentences": [" A dog."]}
    train = json.dumps({f"v_{number}": entry for number in range(100)})
    server.files["captions.zip"] = zip_of(
        {"train.json": train, "val_1.json": json.dumps({"v_": entry})}
    )
    assert "activity-net.org" in fetch("activitynet", "--checksum", "any")
    found = contents("activitynet")
    assert (len(found.missing), found.seconds) == (101, 909)


def test_a_disk_that_is_too_small_stops_it_before_the_download(server, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=500_000))
    with pytest.raises(PosvcError, match=r"needs 922kB .* 500kB free"):
        fetch("msvd")
    assert ranges(server) == []


def test_two_fetches_do_not_share_a_folder():
    with FileLock("data/msvd/.downloads/lock"), pytest.raises(PosvcError, match="Another posvc"):
        fetch("msvd")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["vatex"], "Choose from: msvd, msrvtt, activitynet"),
        (["msvd", "--checksum", "md5:12"], "is no checksum"),
        (["msvd", "--from", "nowhere"], "There is no file nowhere"),
    ],
)
def test_bad_arguments(server, arguments, message):
    with pytest.raises(PosvcError, match=message):
        fetch(*arguments)
    assert server.requests == []
