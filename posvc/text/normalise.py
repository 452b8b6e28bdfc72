"""Captions as the models see them: lower-case words, with no punctuation."""

import re
import unicodedata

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
