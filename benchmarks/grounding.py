"""Whether a finished run's captions describe their own clips.

python -m benchmarks.grounding results/msrvtt-900 val
"""

import argparse
import json
from pathlib import Path
from statistics import fmean

from posvc.datasets.corpus import read_corpus
from posvc.datasets.demo import direction_of
from posvc.metrics.cider import CiderD
from posvc.text.tagging import words


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("split")
    options = parser.parse_args()
    corpus = options.results / "text" / options.split / "corpus.json"
    references = {clip.id: clip.captions for clip in read_corpus(corpus)}

    for path in sorted(options.results.glob(f"captions/*/seed-0/{options.split}.json")):
        said = {item["image_id"]: item["caption"] for item in json.loads(path.read_bytes())}
        clips, captions = list(said), [words(caption) for caption in said.values()]
        cider = CiderD({clip: [words(text) for text in references[clip]] for clip in clips})
        # A caption depends on its features alone, so passing captions on passes features on.
        rotations = (captions[shift:] + captions[:shift] for shift in range(1, len(clips)))
        swapped = fmean(cider.score(clips, rotated).mean() for rotated in rotations)
        line = (
            f"{path.parts[-3]}: CIDEr {100 * cider.score(clips, captions).mean():.1f}, "
            f"{100 * swapped:.1f} with other clips' features"
        )
        if options.results.name == "demo":
            right = fmean(direction_of(said[c]) == direction_of(references[c][0]) for c in clips)
            line += f"; direction right in {right:.0%} of {len(clips)} clips"
        print(line)


if __name__ == "__main__":
    main()
