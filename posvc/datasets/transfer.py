"""Downloading one large file, going on from wherever an earlier try stopped."""

import re
from pathlib import Path

import requests
from tqdm import tqdm

from posvc.errors import PosvcError

_TIMEOUT_SECONDS = 60
_TRIES_WITHOUT_PROGRESS = 3
_CHUNK_BYTES = 2**16
_AS_STORED = {"Accept-Encoding": "identity"}  # ranges count the bytes of the file itself
_CONTENT_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)")


def remote_size(url: str) -> int | None:
    """None if the server does not say. If it cannot be reached, `download` reports that."""
    try:
        reply = requests.head(
            url, headers=_AS_STORED, allow_redirects=True, timeout=_TIMEOUT_SECONDS
        )
    except requests.RequestException:
        return None
    return _length(reply) if reply.ok else None


def downloaded_bytes(path: Path) -> int:
    return next((file.stat().st_size for file in (path, _partial(path)) if file.exists()), 0)


def download(url: str, path: Path) -> None:
    """`path` appears once it is whole. Until then, what has arrived is kept beside it."""
    furthest, failures = 0, 0
    while True:
        try:
            _go_on(url, _partial(path), _version(path))
            break
        except requests.RequestException as error:
            arrived = downloaded_bytes(path)
            failures = 0 if arrived > furthest else failures + 1
            furthest = max(furthest, arrived)
            if failures == _TRIES_WITHOUT_PROGRESS or isinstance(error, requests.HTTPError):
                raise PosvcError(
                    f"Cannot download {url} ({_reason(error)}). Run the same command again to go "
                    "on from where it stopped, or name a mirror or your own copy with --from."
                ) from error
    _partial(path).replace(path)
    _version(path).unlink(missing_ok=True)


def _go_on(url: str, partial: Path, version: Path) -> None:
    start = partial.stat().st_size if partial.exists() else 0
    headers = dict(_AS_STORED)
    if start:
        headers["Range"] = f"bytes={start}-"
        if version.exists() and (known := version.read_text(encoding="utf-8")):
            headers["If-Range"] = known  # a file that has changed since is sent whole
    with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as reply:
        sent = _CONTENT_RANGE.fullmatch(reply.headers.get("Content-Range", ""))
        resumed = reply.status_code == requests.codes.partial_content
        unfit = resumed and not (sent and int(sent[1]) == start)
        if unfit or reply.status_code == requests.codes.range_not_satisfiable:
            partial.unlink(missing_ok=True)
            raise requests.RequestException("the server sent another part of the file")
        reply.raise_for_status()
        if resumed and sent:
            total: int | None = int(sent[2])
        else:
            start, total = 0, _length(reply)
            partial.write_bytes(b"")
            version.write_text(_validator(reply), encoding="utf-8")
        name = url.partition("?")[0].rpartition("/")[2]
        bar = tqdm(desc=name, initial=start, total=total, unit="B", unit_scale=True, disable=None)
        with partial.open("ab") as file, bar:
            for chunk in reply.iter_content(_CHUNK_BYTES):
                bar.update(file.write(chunk))
    if total is not None and partial.stat().st_size < total:
        raise requests.ConnectionError("the connection was cut")


def _length(reply: requests.Response) -> int | None:
    length = reply.headers.get("Content-Length", "")
    return int(length) if length.isdecimal() else None


def _validator(reply: requests.Response) -> str:
    """If-Range takes a strong ETag or a date."""
    tag = reply.headers.get("ETag", "")
    return tag if tag.startswith('"') else reply.headers.get("Last-Modified", "")


def _reason(error: requests.RequestException) -> str:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"the server says {error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the connection was cut"
    return str(error)


def _partial(path: Path) -> Path:
    return path.with_name(f"{path.name}.part")


def _version(path: Path) -> Path:
    return path.with_name(f"{path.name}.version")
