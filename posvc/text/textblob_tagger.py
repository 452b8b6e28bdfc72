"""TextBlob's tagger. It needs no download, but only looks words up: "talks" is always a noun."""

from collections.abc import Iterator, Sequence

from posvc.text.tagsets import TagPairs, universal_tag

# Penn tags cannot tell these words' universal tags.
_AUXILIARIES = "be am is are was were been being 'm 're have has had having 've do does did"
_BY_WORD = {
    **dict.fromkeys(_AUXILIARIES.split(), "AUX"),
    **dict.fromkeys(["not", "n't"], "PART"),
    **dict.fromkeys(["although", "because", "if", "that", "whether", "while"], "SCONJ"),
}


def tag(sentences: Sequence[Sequence[str]]) -> Iterator[TagPairs]:
    from textblob.en import parser

    for words in sentences:
        penn = [tag.partition("|")[0] for _, tag in parser.find_tags(list(words))]
        following = [*penn[1:], ""]
        yield [
            (tag, _universal(word, tag, after))
            for word, tag, after in zip(words, penn, following, strict=True)
        ]


def _universal(word: str, penn: str, following: str) -> str:
    if word == "to":
        return "PART" if following == "VB" else "ADP"
    return _BY_WORD.get(word) or universal_tag(penn)
