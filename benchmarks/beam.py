"""Beam search over a split in batches, against one clip at a time.

Search time depends on when captions end, so a GFN of the `light` sizes is first trained for an
epoch on msrvtt-900's captions. Its features are stand-ins, made from each clip's own words.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from benchmarks.gfn_training import MAX_WORDS, our_loss, real_captions
from benchmarks.harness import compare
from posvc.models.batch import Videos
from posvc.models.features import CLIPS_PER_BATCH
from posvc.models.gfn.model import Gfn
from posvc.models.gfn.settings import GfnSettings
from posvc.search.beam import beam_search
from posvc.search.simple import ban_markers
from posvc.text.vocabulary import EOS
from posvc.training.examples import Examples, captions_of
from posvc.training.schedule import epoch_batches

LIGHT = GfnSettings("gfn", 128, 160, 48, 48, 0.0, 0.0, "resample", "cross_gating", "predicted")
WIDTHS, STEPS, VOCABULARY_SIZE = (384, 512), 8, 3000
CLIPS, WIDTH = 150, 5
ROUNDS = 3

Features = Mapping[str, Sequence[np.ndarray]]


def one_clip(model: Gfn, clip: Sequence[np.ndarray]) -> list[int]:
    """The usual loop, with a clip's hypotheses in one batch. It stops when none can win."""
    decoder = model.decoder(Videos.of([clip]))
    previous, scores = decoder.start, torch.zeros(1)
    alive: list[list[int]] = [[]]
    best: tuple[float, list[int]] = (-np.inf, [])
    for position in range(MAX_WORDS + 1):
        totals = scores[:, None] + ban_markers(decoder.step(previous)[0], position)
        if position == MAX_WORDS:
            return max(best, *zip(totals[:, EOS].tolist(), alive, strict=True))[1]
        scores, picked = totals.flatten().topk(WIDTH)
        parents, words = picked // totals.shape[1], picked % totals.shape[1]
        for ended in (words == EOS).nonzero()[:, 0].tolist():
            best = max(best, (float(scores[ended]), alive[parents[ended]]))
        scores, parents, words = (each[words != EOS] for each in (scores, parents, words))
        if not len(scores) or scores[0] <= best[0]:
            break
        alive = [[*alive[p], w] for p, w in zip(parents.tolist(), words.tolist(), strict=True)]
        decoder.branch(parents[None])
        previous = words[None]
    return best[1]


def batched(model: Gfn, clips: Sequence[Sequence[np.ndarray]]) -> list[list[int]]:
    batches = (clips[i : i + CLIPS_PER_BATCH] for i in range(0, len(clips), CLIPS_PER_BATCH))
    decoders = (model.decoder(Videos.of(batch)) for batch in batches)
    return [words for decoder in decoders for words in beam_search(decoder, WIDTH, MAX_WORDS)]


def stand_in_features(examples: Examples) -> Features:
    random = np.random.default_rng(0)
    tables = [random.standard_normal((VOCABULARY_SIZE, width), np.float32) for width in WIDTHS]
    features = {}
    for clip, captions in examples.by_clip.items():
        words = [word for caption in captions for word in caption.words]
        features[clip] = [table[random.choice(words, (STEPS, 100))].mean(1) for table in tables]
    return features


def trained_model(examples: Examples, features: Features) -> Gfn:
    torch.manual_seed(0)
    model = Gfn(LIGHT, WIDTHS, VOCABULARY_SIZE)
    optimiser = torch.optim.Adam(model.parameters(), 5e-3, fused=True)
    batches = epoch_batches(examples, 64, 4, [0])
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, len(batches))
    for groups in batches:
        videos, captions = Videos.of([features[g.clip] for g in groups]), captions_of(groups)
        assert captions.tags is not None
        targets = captions.tags[captions.mask]
        pos_loss = torch.nn.functional.cross_entropy(model.tag_logits(videos, captions), targets)
        (pos_loss + our_loss(model, videos, captions) / len(targets)).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return model.eval()


def main() -> None:
    examples = real_captions(VOCABULARY_SIZE)
    features = stand_in_features(examples)
    model, clips = trained_model(examples, features), list(features.values())[:CLIPS]
    found = {}
    with torch.no_grad():
        comparison = compare(
            f"Beam search over {len(clips)} clips",
            lambda: found.update(baseline=[one_clip(model, clip) for clip in clips]),
            lambda: found.update(ours=batched(model, clips)),
            ROUNDS,
        )
    ours = found["ours"]
    same = sum(a == b for a, b in zip(found["baseline"], ours, strict=True))
    print(comparison)
    print(
        f"  the same caption for {same} of {len(clips)} clips; {len(set(map(tuple, ours)))} "
        f"distinct, of {np.mean([len(words) for words in ours]):.1f} words on average"
    )


if __name__ == "__main__":
    main()
