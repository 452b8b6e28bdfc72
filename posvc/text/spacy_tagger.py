"""spaCy, from an installed package or a folder."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from posvc.errors import PosvcError
from posvc.settings.corpus import TaggerSettings
from posvc.text.tagsets import TagPairs, TagSentences, universal_tag

_DEFAULT = "en_core_web_sm"


def problem(settings: TaggerSettings) -> str | None:
    name = settings.model or _DEFAULT
    if _folder(settings) or (name.isidentifier() and find_spec(name)):
        return None
    return (
        f"The spaCy model '{name}' is neither an installed package nor a folder with a config.cfg. "
        f"Run 'python -m spacy download {_DEFAULT}', or set the tagger's 'model' to its folder."
    )


def load(settings: TaggerSettings) -> tuple[str, TagSentences]:
    import spacy
    from spacy.tokens import Doc

    model = _folder(settings) or settings.model or _DEFAULT
    try:
        nlp = spacy.load(model, exclude=["ner", "lemmatizer", "senter"])
    except (OSError, ValueError) as error:
        raise PosvcError(f"Cannot load the spaCy model {model} ({error}). Get it again.") from error

    def tag(sentences: Sequence[Sequence[str]]) -> Iterator[TagPairs]:
        for doc in nlp.pipe(Doc(nlp.vocab, words=list(words)) for words in sentences):
            if not doc.has_annotation("TAG"):
                raise PosvcError(
                    f"The spaCy model {model} gives no Penn tags. Use an English one with a "
                    f"tagger, such as {_DEFAULT}."
                )
            # The universal tags come from another component, which a model need not have.
            yield [(token.tag_, token.pos_ or universal_tag(token.tag_)) for token in doc]

    return f"{nlp.meta['lang']}_{nlp.meta['name']} {nlp.meta['version']}", tag


def _folder(settings: TaggerSettings) -> Path | None:
    """An unpacked package keeps the model itself one or two folders down."""
    if root := settings.local_path:
        for pattern in ("config.cfg", "*/config.cfg", "*/*/config.cfg"):
            if len(found := list(root.glob(pattern))) == 1:
                return found[0].parent
    return None
