"""Downloading one large file, going on from wherever an earlier try stopped."""

import os
import re
from http import HTTPStatus
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import requests
from tqdm import tqdm

from posvc.downloads.retrying import patiently, reason

_TIMEOUT_SECONDS = 60
_SIZE_TIMEOUT_SECONDS = 10
_CHUNK_BYTES = 2**16
_AS_STORED = {"Accept-Encoding": "identity"}  # ranges count the bytes of the file itself
_CONTENT_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)")
_ANSWERS_TO_A_RANGE = HTTPStatus.PARTIAL_CONTENT, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE
_CUT = "the connection was cut"


def remote_size(url: str) -> int | None:
    """None if the server does not say. If it cannot be reached, `download` reports that."""
    try:
        reply = requests.head(
            url, headers=_AS_STORED, allow_redirects=True, timeout=_SIZE_TIMEOUT_SECONDS
        )
    except requests.RequestException:
        return None
    return _length(reply) if reply.ok else None


def downloaded_bytes(path: Path) -> int:
    return next((file.stat().st_size for file in (path, _partial(path)) if file.exists()), 0)


def download(url: str, path: Path) -> None:
    """`path` appears once it is whole. Until then, what has arrived is kept beside it.

    A failure of the network or the server is a ConnectionError.
    """
    name = PurePosixPath(urlsplit(url).path).name
    start = furthest = downloaded_bytes(path)

    def advance() -> None:
        """A try that gets further than any before it is no failure, however it ends."""
        try:
            _go_on(url, name, path)
        except requests.RequestException:
            if downloaded_bytes(path) <= furthest:
                raise

    while not path.exists():
        try:
            patiently(advance, name, has_answered=furthest > start)
        except requests.RequestException as error:
            raise ConnectionError(reason(error)) from error
        furthest = downloaded_bytes(path)
    _version(path).unlink(missing_ok=True)


def _go_on(url: str, name: str, path: Path) -> None:
    partial, version, start = _partial(path), _version(path), downloaded_bytes(path)
    headers = dict(_AS_STORED)
    if start:
        headers["Range"] = f"bytes={start}-"
        if version.exists() and (known := version.read_text(encoding="utf-8")):
            headers["If-Range"] = known  # a file that has changed since is sent whole
    with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as reply:
        extent = reply.headers.get("Content-Range", "")
        sent = _CONTENT_RANGE.fullmatch(extent)
        if start and extent == f"bytes */{start}":
            pass  # The last try was stopped just after the last byte.
        elif reply.status_code == HTTPStatus.PARTIAL_CONTENT and sent and int(sent[1]) == start:
            _receive(reply, name, partial, int(sent[2]))
        elif reply.status_code in _ANSWERS_TO_A_RANGE:
            partial.unlink(missing_ok=True)
            raise requests.RequestException("the server sent another part of the file")
        else:
            reply.raise_for_status()
            partial.write_bytes(b"")
            version.write_text(_validator(reply), encoding="utf-8")
            _receive(reply, name, partial, _length(reply))
    partial.replace(path)


def _receive(reply: requests.Response, name: str, partial: Path, total: int | None) -> None:
    start = partial.stat().st_size if partial.exists() else 0
    bar = tqdm(desc=name, initial=start, total=total, unit="B", unit_scale=True, disable=None)
    with partial.open("ab") as file, bar:
        try:
            for chunk in reply.iter_content(_CHUNK_BYTES):
                bar.update(file.write(chunk))
        except requests.exceptions.ChunkedEncodingError as error:
            raise requests.ConnectionError(_CUT) from error
        if file.tell() < (total or 0):
            raise requests.ConnectionError(_CUT)
        file.flush()
        os.fsync(file.fileno())


def _length(reply: requests.Response) -> int | None:
    length = reply.headers.get("Content-Length", "")
    return int(length) if length.isdecimal() else None


def _validator(reply: requests.Response) -> str:
    """If-Range takes a strong ETag or a date."""
    tag = reply.headers.get("ETag", "")
    return tag if tag.startswith('"') else reply.headers.get("Last-Modified", "")


def _partial(path: Path) -> Path:
    return path.with_name(f"{path.name}.part")


def _version(path: Path) -> Path:
    return path.with_name(f"{path.name}.version")
