"""METEOR 1.5's match statistics, from pycocoevalcap's jar and with its options.

Most of the jar's start-up goes into indexing five million paraphrases. It is handed only those
whose two phrases both occur in the text, since no other can match.
"""

import gzip
import tempfile
from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path

from posvc.metrics.java import run_java, tool_file

_JAR = "meteor/meteor-1.5.jar"
_PARAPHRASES = "meteor/data/paraphrase-en.gz"  # three lines each: probability, phrase, phrase
_LONGEST_PHRASE = 7  # words, in that file
_BLOCK_BYTES = 1 << 18


def meteor_statistics(
    candidates: Sequence[str], references: Sequence[Sequence[str]]
) -> list[list[float]]:
    """For each tokenised candidate, the statistics of its best reference."""
    groups = [
        [sentence.replace("|||", "") for sentence in (*theirs, ours)]  # the jar's separator
        for ours, theirs in zip(candidates, references, strict=True)
    ]
    phrases = _phrases(list({sentence for group in groups for sentence in group}))
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch).resolve() / "paraphrases.gz"
        table.write_bytes(gzip.compress(b"".join(_paraphrases_among(phrases)), compresslevel=0))
        arguments = ["Meteor", "-", "-", "-stdio", "-l", "en", "-norm", "-a", str(table)]
        requests = [" ||| ".join(["SCORE", *group]) for group in groups]
        answers = run_java(tool_file(_JAR), arguments, requests)
    return [[float(number) for number in answer.split()] for answer in answers]


def _phrases(sentences: Sequence[str]) -> set[bytes]:
    """Every run of words that METEOR will see, after it has normalised the sentences."""
    normaliser = ["edu.cmu.meteor.util.Normalizer", "en", "true"]
    phrases: set[bytes] = set()
    for sentence in run_java(tool_file(_JAR), normaliser, sentences):
        words = sentence.lower().encode().split()
        for length in range(1, _LONGEST_PHRASE + 1):
            runs = zip(*(words[first:] for first in range(length)), strict=False)
            phrases.update(map(b" ".join, runs))
    return phrases


def _paraphrases_among(phrases: set[bytes]) -> Iterator[bytes]:
    rest = b""
    with gzip.open(tool_file(_PARAPHRASES)) as table:
        while block := table.read(_BLOCK_BYTES):
            lines = (rest + block).split(b"\n")
            whole = (len(lines) - 1) // 3 * 3
            rest = b"\n".join(lines[whole:])
            for first in compress(range(0, whole, 3), map(phrases.__contains__, lines[1::3])):
                if lines[first + 2] in phrases:
                    yield b"\n".join(lines[first : first + 3]) + b"\n"
