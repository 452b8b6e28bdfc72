"""Judging a tagger by the gold tags of UD English EWT."""

from statistics import mean

from posvc.text.tagsets import coarse_tag

PATH = "treebank/en_ewt-ud-dev.conllu"


def accuracy(tagger, data, count):
    """The share of right GFN tags and right ASGN tags, on lower-cased sentences."""
    sentences = []
    for block in (data / PATH).read_text(encoding="utf-8").strip().split("\n\n")[:count]:
        rows = (line.split("\t") for line in block.splitlines())
        sentences.append([row for row in rows if row[0].isdigit()])
    tagged = tagger.tag([row[1].lower() for row in rows] for rows in sentences)
    gold = [row for rows in sentences for row in rows]
    tags = [
        pair for caption in tagged for pair in zip(caption.coarse, caption.universal, strict=True)
    ]
    judged = list(zip(gold, tags, strict=True))
    return (
        mean(gfn == coarse_tag(row[4]) for row, (gfn, _) in judged),
        mean(asgn == row[3] for row, (_, asgn) in judged),
    )
