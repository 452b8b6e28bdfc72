"""GFN's 14 tags and ASGN's 17, and how Penn Treebank tags map to them."""

from collections.abc import Callable, Iterable, Sequence

from posvc.errors import PosvcError

TagPairs = list[tuple[str, str]]  # for each word, its Penn tag and its universal tag
TagSentences = Callable[[Sequence[Sequence[str]]], Iterable[TagPairs]]  # what a library provides

GFN_END = "EOS"
ASGN_END = "PUNCT"  # the universal tags have no end tag

_GFN_FROM_PENN = {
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
_ASGN_FROM_PENN = {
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

GFN_TAGS = (*_GFN_FROM_PENN, "UNK", GFN_END)
ASGN_TAGS = tuple(_ASGN_FROM_PENN)

_GFN = {penn: tag for tag, group in _GFN_FROM_PENN.items() for penn in group.split()}
_ASGN = {penn: tag for tag, group in _ASGN_FROM_PENN.items() for penn in group.split()}


def gfn_tag(penn: str) -> str:
    return _GFN.get(penn, "UNK")


def asgn_tag(penn: str) -> str:
    """The likeliest universal tag, for a tagger that gives none of its own."""
    return _ASGN.get(penn, "X")


def parse_tags(text: str, valid: Sequence[str] = GFN_TAGS) -> tuple[str, ...]:
    """Read tags in any case, set apart by spaces or commas."""
    written = text.replace(",", " ").split()
    for tag in written:
        if tag.upper() not in valid:
            raise PosvcError(f"'{tag}' is not a tag. Choose from: {', '.join(valid)}.")
    return tuple(tag.upper() for tag in written)
