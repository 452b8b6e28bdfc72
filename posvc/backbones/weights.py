"""Fetch a backbone's weights once, so that loading it needs no network."""

from importlib.util import find_spec
from pathlib import Path

from posvc.backbones.hub import HubFile
from posvc.backbones.published import published_weights
from posvc.downloads import Download, verify
from posvc.errors import PosvcError
from posvc.settings.backbones import BackboneSettings

_EXTRAS = ("transformers", "pytorchvideo")
_OR_LOCAL = "Or set the backbone's `weights` to the path of a copy."


def fetch(settings: BackboneSettings) -> None:
    """Download whatever is missing, and verify what is there."""
    _check_local(settings)
    for remote in _remote_files(settings):
        try:
            remote.fetch()
        except PosvcError as error:
            raise PosvcError(f"{error} {_OR_LOCAL}") from error


def weights_problem(settings: BackboneSettings) -> str | None:
    """Why the backbone could not be loaded now, and the cure."""
    try:
        find_weights(settings)
    except PosvcError as error:
        return str(error)
    return None


def find_weights(settings: BackboneSettings) -> Path | None:
    """The verified file of weights (a folder, for transformers), or None if there is none."""
    _check_local(settings)
    fetched = [_fetched(remote) for remote in _remote_files(settings)]
    if not fetched:
        return settings.weights_path
    return fetched[0].parent if settings.type == "transformers" else fetched[0]


def _remote_files(settings: BackboneSettings) -> list[Download | HubFile]:
    if settings.weights_url:
        return [Download(settings.weights_url, settings.checksum)]
    if settings.weights_path:
        return []
    published = None if settings.weights else published_weights(settings)
    files = [published] if published else []
    if settings.type == "transformers":
        # Random weights still need the network's sizes and its preprocessing.
        names = ("config.json", "preprocessor_config.json")
        files += [HubFile(str(settings.model), (name,)) for name in names]
    return files


def _fetched(remote: Download | HubFile) -> Path:
    present = remote.cached if isinstance(remote, HubFile) else remote.path.exists()
    if not present:
        raise PosvcError(
            "The weights have not been downloaded yet. The workflow fetches them when it runs on "
            f"a machine with a network. To do it yourself: {remote.instructions} {_OR_LOCAL}"
        )
    return remote.fetch()


def _check_local(settings: BackboneSettings) -> None:
    if settings.type in _EXTRAS and not find_spec(settings.type):
        raise PosvcError(
            f"{settings.model} needs {settings.type}. Run: pip install {settings.type}"
        )
    if settings.source_file and not settings.source_file.is_file():
        raise PosvcError(
            f"There is no file {settings.source_file}. Correct the backbone's `model`."
        )
    if path := settings.weights_path:
        wants_folder = settings.type == "transformers"
        if not (path.is_dir() if wants_folder else path.is_file()):
            raise PosvcError(
                f"There is no {'folder' if wants_folder else 'file'} {path}. "
                "Put the weights there, or correct the backbone's `weights`."
            )
        verify(path, settings.checksum, "Get the file again, or correct `checksum`.")
