"""pycocoevalcap's tokenizer, through a pipe: its own wrapper writes into its install folder."""

from collections.abc import Sequence

from pycocoevalcap.tokenizer.ptbtokenizer import PUNCTUATIONS, STANFORD_CORENLP_3_4_1_JAR

from posvc.metrics.java import run_java, tool_file

_ARGUMENTS = ("edu.stanford.nlp.process.PTBTokenizer", "-preserveLines", "-lowerCase")
_PUNCTUATION = frozenset(PUNCTUATIONS)


def tokenize(captions: Sequence[str]) -> list[str]:
    # A line break of any kind would hand every later caption to the wrong clip.
    lines = [" ".join(caption.split()) for caption in captions]
    answers = run_java(tool_file(f"tokenizer/{STANFORD_CORENLP_3_4_1_JAR}"), _ARGUMENTS, lines)
    return [
        " ".join(word for word in answer.rstrip().split(" ") if word not in _PUNCTUATION)
        for answer in answers
    ]
