"""How often FrameScore prefers a clip's own reference to another clip's.

python -m benchmarks.frame_score $POSVC_DATA/msrvtt-900
"""

import argparse
import random
from pathlib import Path

import numpy as np

from posvc.datasets.contents import read_contents
from posvc.metrics.checkpoints import fetch_checkpoint
from posvc.metrics.frame_score import FrameScorer
from posvc.settings.load import dataset_settings, load_config


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--clips", type=int, default=72)
    options = parser.parse_args()
    source = {
        "format": "msrvtt",
        "videos": str(options.folder / "videos"),
        "captions": str(options.folder / "videodatainfo.json"),
    }
    settings = dataset_settings("sample", load_config({"datasets": {"sample": source}}))
    contents, chance = read_contents("sample", settings, ()), random.Random(0)
    clips = chance.sample(contents.clips, options.clips)

    fetch_checkpoint(settings.metric_models.FrameScore)
    scorer = FrameScorer(settings.metric_models.FrameScore)
    vectors = scorer.embed_clips(contents.videos_of(clips))
    captions = scorer.embed_captions([chance.choice(clip.captions) for clip in clips])
    scores = np.stack([vectors.of(clip.id) for clip in clips]) @ captions.T  # (clips, captions)
    wins = (scores.diagonal()[:, None] > scores).sum(axis=1) / (len(clips) - 1)
    draws = np.random.default_rng(0).choice(wins, (2000, len(wins))).mean(axis=1)
    low, high = np.percentile(draws, [2.5, 97.5])
    print(
        f"Its own reference wins {wins.mean():.1%} of {len(clips) * (len(clips) - 1):,} pairs "
        f"(95% interval over the {len(clips)} clips: {low:.1%} to {high:.1%})."
    )


if __name__ == "__main__":
    main()
