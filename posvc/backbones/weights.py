"""Fetch a backbone's weights once, so that loading it needs no network."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

from posvc.downloads.checksums import verify
from posvc.downloads.links import Download
from posvc.errors import PosvcError
from posvc.settings.backbones import BackboneSettings

_OR_LOCAL = "Or set the backbone's `weights` to the path of a copy."


class RemoteWeights(Protocol):
    """What a type's `published_weights` returns."""

    @property
    def instructions(self) -> str:
        """How to bring the weights to a machine that has no network."""

    def fetch(self) -> object:
        """Download the weights unless they are here."""

    def find(self) -> Path | None:
        """The verified weights, or None if they are not here. This never uses the network."""


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise PosvcError(
            f"You may not use {error.filename}. Ask its owner for access, or keep your own "
            "weights: HF_HOME and POSVC_HOME say where downloads go."
        ) from error


@_reading()
def fetch(settings: BackboneSettings) -> None:
    """Download whatever is missing, and verify what is there."""
    _check_local(settings)
    if remote := _remote(settings):
        try:
            remote.fetch()
        except PosvcError as error:
            raise PosvcError(f"{error} {_OR_LOCAL}") from error
    find_weights(settings)


def needs_download(settings: BackboneSettings) -> bool:
    _check_local(settings)
    remote = _remote(settings)
    return remote is not None and remote.find() is None


def weights_problem(settings: BackboneSettings) -> str | None:
    """Why the backbone could not be loaded now, and the cure."""
    try:
        find_weights(settings)
    except PosvcError as error:
        return str(error)
    return None


@_reading()
def find_weights(settings: BackboneSettings) -> Path | None:
    """The verified file or folder of weights, or None if there is none."""
    _check_local(settings)
    remote = _remote(settings)
    weights = remote.find() if remote else settings.weights_path
    if remote and not weights:
        raise PosvcError(
            "The weights have not been downloaded yet. The workflow fetches them when it runs on "
            f"a machine with a network. To do it yourself: {remote.instructions} {_OR_LOCAL}"
        )
    if settings.has_folder:
        import_module(settings.module).check_folder(settings, weights)
    return weights


def check_name(model: str, known: Iterable[str], library: str) -> None:
    if model not in known:
        nearest = get_close_matches(model, known, n=3, cutoff=0)
        raise PosvcError(
            f"There is no model '{model}' in {library}. The nearest are {', '.join(nearest)}."
        )


def named_by_hash(url: str) -> Download:
    """By torch.hub's custom, a file's name ends in the start of its SHA-256."""
    named = re.search(r"-([0-9a-f]{8,})\.\w+$", url)
    return Download(url, f"sha256:{named[1]}" if named else None)


def _remote(settings: BackboneSettings) -> RemoteWeights | None:
    if settings.weights_url:
        return Download(settings.weights_url, settings.checksum)
    if settings.weights_path or not settings.takes_weights:
        return None
    # Random weights still need the sizes and the preprocessing that a folder holds.
    if settings.weights and not settings.has_folder:
        return None
    return import_module(settings.module).published_weights(settings)


def _check_local(settings: BackboneSettings) -> None:
    if settings.extra and not find_spec(settings.extra):
        raise PosvcError(
            f"{settings.model} needs {settings.extra}. Run: pip install {settings.extra}"
        )
    if settings.source_file and not settings.source_file.is_file():
        raise PosvcError(
            f"There is no file {settings.source_file}. Correct the backbone's `model`."
        )
    if path := settings.weights_path:
        if not (path.is_dir() if settings.has_folder else path.is_file()):
            raise PosvcError(
                f"There is no {'folder' if settings.has_folder else 'file'} {path}. "
                "Put the weights there, or correct the backbone's `weights`."
            )
        if path.is_file():
            path.open("rb").close()  # or a file that we may not read would be called damaged
        verify(path, settings.checksum, "Get the file again, or correct `checksum`.")
