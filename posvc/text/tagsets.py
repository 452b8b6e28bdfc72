"""The 14 coarse tags and the 17 universal ones, and how Penn Treebank tags map to them."""

from collections.abc import Callable, Iterable, Sequence

from posvc.errors import PosvcError

TagPairs = list[tuple[str, str]]  # for each word, its Penn tag and its universal tag
TagSentences = Callable[[Sequence[Sequence[str]]], Iterable[TagPairs]]  # what a library provides

COARSE_END = "EOS"
UNIVERSAL_END = "PUNCT"  # the universal tags have no end tag

_COARSE_FROM_PENN = {
    "VERB": "VB VBD VBG VBN VBP VBZ",
    "NOUN": "NN NNS NNP NNPS",
    "ADJ": "JJ JJR JJS",
    "ADV": "RB RBR RBS WRB EX",
    "CONJ": "CC",
    "PRON": "PRP PRP$ WP WP$ POS",
    "PREP": "IN TO",
    "ART": "DT WDT PDT",
    "AUX": "MD",
    "PRT": "RP",
    "NUM": "CD",
    "SYM": "SYM # $ :",
}
_UNIVERSAL_FROM_PENN = {
    "ADJ": "JJ JJR JJS",
    "ADP": "IN RP",
    "ADV": "RB RBR RBS WRB",
    "AUX": "MD",
    "CCONJ": "CC",
    "DET": "DT PDT",
    "INTJ": "UH",
    "NOUN": "NN NNS",
    "NUM": "CD",
    "PART": "POS TO",
    "PRON": "PRP PRP$ WP WP$ WDT EX",
    "PROPN": "NNP NNPS",
    "PUNCT": ". , : ( ) \" `` ''",
    "SCONJ": "",
    "SYM": "SYM # $",
    "VERB": "VB VBD VBG VBN VBP VBZ",
    "X": "",
}

COARSE_TAGS = (*_COARSE_FROM_PENN, "UNK", COARSE_END)
WORD_TAGS = COARSE_TAGS[:-1]
UNIVERSAL_TAGS = tuple(_UNIVERSAL_FROM_PENN)

_COARSE = {penn: tag for tag, group in _COARSE_FROM_PENN.items() for penn in group.split()}
_UNIVERSAL = {penn: tag for tag, group in _UNIVERSAL_FROM_PENN.items() for penn in group.split()}


def coarse_tag(penn: str) -> str:
    return _COARSE.get(penn, "UNK")


def universal_tag(penn: str) -> str:
    """The likeliest universal tag, for a tagger that gives none of its own."""
    return _UNIVERSAL.get(penn, "X")


def parse_tags(text: str, valid: Sequence[str] = COARSE_TAGS) -> tuple[str, ...]:
    """Read tags in any case, set apart by spaces or commas."""
    written = text.replace(",", " ").split()
    for tag in written:
        if tag.upper() not in valid:
            raise PosvcError(f"'{tag}' is not a tag. Choose from: {', '.join(valid)}.")
    return tuple(tag.upper() for tag in written)
