"""The CIDEr-D reward for one SCST batch, beside pycocoevalcap's, on MSR-VTT's training captions."""

import random
import time

import numpy as np
from pycocoevalcap.cider.cider import Cider

from benchmarks.harness import compare, data_folder
from posvc.datasets.msrvtt import read_msrvtt
from posvc.metrics.cider import CiderD
from posvc.text.tagging import words

CLIPS = 64  # each with a sampled and a greedy caption
CALLS = 5  # per timing, so that ours lasts long enough to measure


def main() -> None:
    clips = read_msrvtt(data_folder() / "annotations" / "msrvtt").clips
    references = {c.id: list(map(words, c.captions)) for c in clips if c.split == "train"}
    start = time.perf_counter()
    cider = CiderD(references)
    count = sum(map(len, references.values()))
    print(f"Preparing {count:,} references, once: {time.perf_counter() - start:.2f} s")

    # References stand in for a model's captions. They match more n-grams, which is more work.
    chance = random.Random(0)
    batch = chance.sample(sorted(references), CLIPS) * 2
    candidates = [chance.choice(references[clip]) for clip in batch]
    truths = {i: list(map(" ".join, references[clip])) for i, clip in enumerate(batch)}
    results = {i: [" ".join(candidate)] for i, candidate in enumerate(candidates)}
    print(
        compare(
            f"CIDEr-D, {CALLS} batches of {len(batch)} captions",
            lambda: [Cider().compute_score(truths, results) for _ in range(CALLS)],
            lambda: [cider.score(batch, candidates) for _ in range(CALLS)],
        )
    )

    # pycocoevalcap can only take its document frequencies from the batch itself.
    alike = CiderD(dict(enumerate(references[clip] for clip in batch)))
    gaps = alike.score(range(len(batch)), candidates) - Cider().compute_score(truths, results)[1]
    print(f"Largest difference, with the same document frequencies: {np.abs(gaps).max():.1e}")


if __name__ == "__main__":
    main()
