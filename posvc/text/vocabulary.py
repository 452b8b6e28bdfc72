"""The words that a model can write, and the syntax that they were seen in."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Self, TypeVar

from posvc.datasets.corpus import read_corpus
from posvc.errors import PosvcError
from posvc.files import read_versioned, write_versioned
from posvc.text.tagged import TaggedCaption, read_tagged
from posvc.text.tagsets import COARSE_TAGS

PAD, BOS, EOS, UNK = range(4)
_MARKERS = ("<pad>", "<bos>", "<eos>", "<unk>")
_KIND, _VERSION = "vocabulary", 1

Key = TypeVar("Key", str, tuple[str, ...])


@dataclass(frozen=True)
class Vocabulary:
    words: tuple[str, ...]  # by id: the markers, then the commonest word first
    tag_counts: dict[str, dict[str, int]]  # word -> coarse tag -> times seen
    templates: dict[tuple[str, ...], int]  # a caption's coarse tags -> times seen, commonest first

    @classmethod
    def from_captions(cls, captions: Iterable[TaggedCaption], min_count: int) -> Self:
        pairs: Counter[tuple[str, str]] = Counter()
        templates: Counter[tuple[str, ...]] = Counter()
        for caption in captions:
            pairs.update(zip(caption.words, caption.coarse, strict=True))
            templates[caption.coarse] += 1
        seen: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for (word, tag), count in pairs.items():
            seen[word][tag] = count
        totals = _commonest_first({word: sum(tags.values()) for word, tags in seen.items()})
        kept = {word: seen[word] for word, total in totals.items() if total >= min_count}
        return cls((*_MARKERS, *kept), kept, _commonest_first(templates))

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_versioned(path, _KIND, _VERSION)
        templates = {tuple(tags.split()): count for tags, count in stored["templates"]}
        return cls(tuple(stored["words"]), stored["tag_counts"], templates)

    def save(self, path: Path) -> None:
        templates = [(" ".join(tags), count) for tags, count in self.templates.items()]
        content = {"words": self.words, "tag_counts": self.tag_counts, "templates": templates}
        write_versioned(path, _KIND, _VERSION, content)

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, words: Iterable[str]) -> list[int]:
        ids = self._ids
        return [ids.get(word, UNK) for word in words]

    def decode(self, ids: Iterable[int]) -> list[str]:
        """The words before the first EOS."""
        return [self.words[i] for i in takewhile(lambda i: i != EOS, ids) if i not in (PAD, BOS)]

    def usual_tag(self, word: str) -> str:
        """In training. A word that only sub-words can spell is most likely a noun."""
        counts = self.tag_counts.get(word)
        return max(COARSE_TAGS, key=lambda tag: counts.get(tag, 0)) if counts else "NOUN"

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: i for i, word in enumerate(self.words)}


def build_vocabulary(corpus: Path, tagged: Path, min_count: int, output: Path) -> None:
    """Count on the train split alone."""
    captions = read_tagged(tagged)
    train = [clip.id for clip in read_corpus(corpus) if clip.split == "train"]
    vocabulary = Vocabulary.from_captions((c for clip in train for c in captions[clip]), min_count)
    if not vocabulary.tag_counts:
        raise PosvcError(
            f"No word occurs {min_count} times in the training captions. Lower min_count."
        )
    vocabulary.save(output)


def _commonest_first(counts: Mapping[Key, int]) -> dict[Key, int]:
    """Ties go by the key, so the order of the captions does not matter."""
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))
