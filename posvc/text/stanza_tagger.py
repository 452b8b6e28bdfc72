"""stanza, from a folder of its models: resources.json, and the files under en/."""

import pickle
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from posvc.downloads.links import home
from posvc.errors import PosvcError
from posvc.files import expand_home
from posvc.settings.corpus import TaggerSettings
from posvc.text.tagsets import TagPairs, TagSentences

_PROCESSORS = "tokenize,pos"
_SENTENCES_PER_CALL = 5_000  # stanza holds a call's sentences as large objects


def problem(settings: TaggerSettings) -> str | None:
    folder = _folder(settings)
    if _has_models(folder):
        return None
    return f"stanza's English models are not in {folder}. {_cure(folder)}"


def fetch() -> None:
    """stanza checks each file against its checksum. The folder appears only once it is whole."""
    folder = _folder(TaggerSettings("stanza"))
    if _has_models(folder):
        return
    import stanza

    from posvc.downloads.retrying import patiently

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".stanza-") as scratch:
        fetched = Path(scratch) / "models"
        try:
            download = partial(stanza.download, "en", str(fetched), processors=_PROCESSORS)
            patiently(download, "stanza's models")
        except Exception as error:  # its hub client and Xet raise errors with no common base
            raise PosvcError(
                f"Cannot download stanza's English models ({error}). {_cure(folder)}"
            ) from error
        if not _has_models(folder):  # another run may have got there first
            shutil.rmtree(folder, ignore_errors=True)
            fetched.rename(folder)


def load(settings: TaggerSettings) -> tuple[str, TagSentences]:
    import stanza

    folder = _folder(settings)
    try:
        pipeline = stanza.Pipeline(
            "en",
            dir=str(folder),
            processors=_PROCESSORS,
            tokenize_pretokenized=True,
            download_method=None,
            verbose=False,
        )
    except (OSError, ValueError, LookupError, RuntimeError, EOFError, pickle.PickleError) as error:
        raise PosvcError(
            f"Cannot load stanza's models from {folder} ({type(error).__name__}). {_cure(folder)}"
        ) from error

    def tag(sentences: Sequence[Sequence[str]]) -> Iterator[TagPairs]:
        for first in range(0, len(sentences), _SENTENCES_PER_CALL):
            batch = [list(words) for words in sentences[first : first + _SENTENCES_PER_CALL]]
            for sentence in pipeline(batch).sentences:
                yield [(word.xpos, word.upos) for word in sentence.words]

    return Path(pipeline.config["pos_model_path"]).stem, tag


def _folder(settings: TaggerSettings) -> Path:
    return expand_home(settings.model) if settings.model else home() / "stanza"


def _has_models(folder: Path) -> bool:
    return (folder / "resources.json").is_file() and any(folder.glob("en/pos/*.pt"))


def _cure(folder: Path) -> str:
    return (
        "On a machine that is online, run python -c \"import stanza; stanza.download('en', "
        f"model_dir='stanza', processors='{_PROCESSORS}')\", and copy that folder to {folder}."
    )
