"""From captions to words, which are lower-case and have no punctuation, and on to tags."""

import re
import unicodedata
from itertools import islice
from pathlib import Path

from posvc.datasets.corpus import read_corpus
from posvc.settings.corpus import TaggerSettings
from posvc.text.tagged import write_tagged
from posvc.text.taggers import load_tagger

# Words break where the scorer's Penn Treebank tokenizer breaks them, so that what a model learns
# to write can match the references.
_WORD = re.compile(
    r"""
      [^\W_]+(?=n't\b) | n't\b              # do n't
    | (?<=\w)'(?:s|re|ve|ll|d|m)\b          # man 's
    | \d+(?:[.,:]\d+)+                      # 3.5
    | [^\W_]+(?:[-/][^\W_]+)*               # t-shirt
    | [&%$\#]
    """,
    re.VERBOSE,
)


def words(caption: str) -> tuple[str, ...]:
    text = unicodedata.normalize("NFC", caption).lower()
    return tuple(_WORD.findall(text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")))


def tag_corpus(corpus: Path, tagger: TaggerSettings, output: Path) -> None:
    clips, loaded = read_corpus(corpus), load_tagger(tagger)
    tagged = iter(loaded.tag(words(caption) for clip in clips for caption in clip.captions))
    by_clip = {clip.id: list(islice(tagged, len(clip.captions))) for clip in clips}
    write_tagged(output, loaded.name, by_clip)
