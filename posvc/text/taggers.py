"""Part-of-speech taggers. Each tags words that are already split, so words and tags line up."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec

from posvc.errors import PosvcError
from posvc.settings.corpus import TaggerSettings
from posvc.text import spacy_tagger, stanza_tagger, textblob_tagger
from posvc.text.tagged import TaggedCaption
from posvc.text.tagsets import UNIVERSAL_TAGS, TagSentences, coarse_tag


@dataclass(frozen=True)
class Tagger:
    name: str
    reads_context: bool
    backend: TagSentences

    def tag(self, sentences: Iterable[Sequence[str]]) -> list[TaggedCaption]:
        wanted = [tuple(sentence) for sentence in sentences]
        # Sentences of like length share a batch, and the order given cannot change a tag.
        distinct = sorted(set(wanted) - {()}, key=lambda words: (len(words), words))
        tagged: dict[tuple[str, ...], TaggedCaption] = {(): TaggedCaption((), (), ())}
        for words, tags in zip(distinct, self.backend(distinct), strict=True):
            coarse = tuple(coarse_tag(penn) for penn, _ in tags)
            universal = tuple(tag if tag in UNIVERSAL_TAGS else "X" for _, tag in tags)
            tagged[words] = TaggedCaption(words, coarse, universal)
        return [tagged[words] for words in wanted]


def load_tagger(settings: TaggerSettings) -> Tagger:
    """Never touches the network."""
    if problem := tagger_problem(settings):
        raise PosvcError(problem)
    if settings.type == "textblob":
        return Tagger(f"TextBlob {version('textblob')}", False, textblob_tagger.tag)
    if settings.type == "spacy":
        model, backend = spacy_tagger.load(settings)
        return Tagger(f"spaCy {model}", True, backend)
    model, backend = stanza_tagger.load(settings)
    return Tagger(f"stanza {version('stanza')} {model}", True, backend)


def fetch_tagger(settings: TaggerSettings) -> None:
    """Download stanza's English models if they are wanted and missing, and check the tagger."""
    if settings.type == "stanza" and settings.model is None and find_spec("stanza"):
        stanza_tagger.fetch()
    if problem := tagger_problem(settings):
        raise PosvcError(problem)


def tagger_problem(settings: TaggerSettings) -> str | None:
    """Why the tagger cannot be loaded, with the cure."""
    if not find_spec(settings.type):
        return f"The tagger {settings.type} is not installed. Run: pip install {settings.type}"
    if settings.type == "spacy":
        return spacy_tagger.problem(settings)
    return stanza_tagger.problem(settings) if settings.type == "stanza" else None
