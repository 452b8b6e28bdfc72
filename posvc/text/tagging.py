"""The job that tags a whole corpus."""

from itertools import islice
from pathlib import Path

from posvc.datasets.corpus import read_corpus
from posvc.settings.corpus import TaggerSettings
from posvc.text.normalise import words
from posvc.text.tagged import write_tagged
from posvc.text.taggers import load_tagger


def tag_corpus(corpus: Path, tagger: TaggerSettings, output: Path) -> None:
    clips, loaded = read_corpus(corpus), load_tagger(tagger)
    tagged = iter(loaded.tag(words(caption) for clip in clips for caption in clip.captions))
    by_clip = {clip.id: list(islice(tagged, len(clip.captions))) for clip in clips}
    write_tagged(output, loaded.name, by_clip)
