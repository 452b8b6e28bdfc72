"""Weights from a plain link. Datasets come through the same transfer."""

import hashlib
import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from pathlib import Path

import pytest

from posvc.downloads.links import Download
from posvc.errors import PosvcError
from tests.downloads.server import serving

CHUNK = 2**16
CONTENT = random.Random(0).randbytes(12 * CHUNK)
CHECKSUM = f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("POSVC_HOME", str(tmp_path))
    with serving(monkeypatch, {"model.pt": CONTENT}) as server:
        yield server


@pytest.fixture
def weights(server):
    return Download(f"{server.url}/model.pt", CHECKSUM)


def ranges(server):
    return [asked for _, _, asked in server.requests]


def test_no_byte_comes_twice_however_often_the_line_is_cut(server, weights):
    server.cuts = [CHUNK] * 11
    assert weights.fetch().read_bytes() == CONTENT
    assert ranges(server) == [None, *(f"bytes={n * CHUNK}-" for n in range(1, 12))]
    assert server.waits == []


def test_waits_double_and_a_later_run_goes_on(server, weights):
    server.cuts = [CHUNK, *[0] * 7]
    with pytest.raises(PosvcError, match=r"connection was cut.*same command again"):
        weights.fetch()
    assert server.waits == [1, 2, 4, 8, 16, 32]
    assert weights.find() is None
    assert weights.fetch().read_bytes() == CONTENT
    assert ranges(server)[-1] == f"bytes={CHUNK}-"


def test_a_server_with_no_ranges_that_always_cuts_is_given_up(server, weights):
    server.ranges, server.cuts = False, [2 * CHUNK, CHUNK] * 20
    with pytest.raises(PosvcError, match="connection was cut"):
        weights.fetch()
    assert len(server.requests) == 8


def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(server, weights, capsys):
    date = formatdate(time.time() + 600, usegmt=True)
    server.refusals = [(429, "120"), (503, date), (502, None), (503, "soon"), (429, "0")]
    assert weights.fetch().read_bytes() == CONTENT
    assert server.waits == [120, pytest.approx(600, abs=100), 4, 8, 16]
    assert "answers 429, and asks for a wait of 120 s. Trying again" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("refusal", "said"), [((403, None), "answers 403"), ((429, "3600"), "a wait of 3,600 s")]
)
def test_a_refusal_that_will_last_stops_it_at_once(server, weights, refusal, said):
    server.refusals = [refusal]
    with pytest.raises(PosvcError, match=said):
        weights.fetch()
    assert (len(server.requests), server.waits) == (1, [])


def test_with_no_network_it_gives_up_soon(server):
    with socket.socket() as closed, pytest.raises(PosvcError, match="Cannot download"):
        closed.bind(("127.0.0.1", 0))
        Download(f"http://127.0.0.1:{closed.getsockname()[1]}/model.pt").fetch()
    assert server.waits == [1, 2]


def test_a_download_that_was_stopped_after_its_last_byte_is_not_made_again(
    server, weights, monkeypatch
):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupt)
        weights.fetch()
    assert weights.fetch().read_bytes() == CONTENT
    assert ranges(server) == [None, f"bytes={len(CONTENT)}-"]


def test_two_runs_share_one_download(server, weights):
    with ThreadPoolExecutor(2) as runs:
        found = list(runs.map(lambda _: weights.fetch().read_bytes(), range(2)))
    assert (found, len(server.requests)) == ([CONTENT] * 2, 1)
