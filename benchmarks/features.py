"""Raw video to 30 stored Inception-ResNet-v2 vectors: our jobs against OpenCV and float32 timm.

Both sides load their network before the clock starts, and use the same number of threads.
"""

import os
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stderr
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import cv2
import h5py
import numpy as np
import timm
import torch
from PIL import Image

from benchmarks.harness import compare, data_folder
from posvc.backbones.load import resolve_precision
from posvc.backbones.weights import fetch
from posvc.datasets.clips import Segment, Video
from posvc.extraction import features
from posvc.extraction.frames import decode_shard
from posvc.settings.backbones import BackboneSettings
from posvc.settings.video import FeatureRecipe, FrameRequest

MODEL, STEPS, CLIPS = "inception_resnet_v2.tf_in1k", 30, 2
STILLS = FrameRequest("rgb", short_side=360, count=STEPS)
RECIPE = FeatureRecipe(MODEL, BackboneSettings("timm", MODEL), STEPS, 7, "auto", STILLS, None)


class Baseline:
    def __init__(self) -> None:
        self.model = timm.create_model(MODEL, pretrained=True, num_classes=0).eval()
        config = timm.data.resolve_model_data_config(self.model)
        self.transform = timm.data.create_transform(**config)

    @torch.inference_mode()
    def run(self, paths: Sequence[Path], output: Path) -> None:
        with h5py.File(output, "w") as file:
            for path in paths:
                batch = torch.stack([self.transform(image) for image in read_stills(path)])
                file[path.stem] = self.model(batch).numpy()


def read_stills(path: Path) -> list[Image.Image]:
    """Decode in order, which beats seeking on short clips, and convert only the chosen frames."""
    capture = cv2.VideoCapture(str(path))
    count = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
    wanted = [(2 * part + 1) * count // (2 * STEPS) for part in range(STEPS)]
    images = []
    for index in range(wanted[-1] + 1):
        capture.grab()
        if index in wanted:
            images.append(Image.fromarray(cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)))
    return images


def run_ours(paths: Sequence[Path], folder: Path, keep_frames: bool) -> None:
    videos = [Video(path.stem, path, (Segment(path.stem),)) for path in paths]
    threads, frames = torch.get_num_threads(), folder / "frames.h5" if keep_frames else None
    files = [folder / name for name in ("ours.h5", "maps.h5", "backend.json", "precision.json")]
    with Path(os.devnull).open("w") as silence, redirect_stderr(silence):
        if frames:
            decode_shard(videos, STILLS, frames, "key", threads)
        features.feature_shard(videos, RECIPE, frames, *files, "key", threads)


def cosines(folder: Path) -> np.ndarray:
    with h5py.File(folder / "ours.h5") as ours, h5py.File(folder / "baseline.h5") as baseline:
        a, b = (np.concatenate([file[clip] for clip in baseline]) for file in (ours, baseline))
    return (a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


def main() -> None:
    every = sorted((data_folder() / "msvd/videos").glob("*.avi"))
    paths = every[:: len(every) // CLIPS][:CLIPS]
    fetch(RECIPE.backbone)
    baseline = Baseline()
    print(f"{len(paths)} clips, {torch.get_num_threads()} threads, {resolve_precision('auto')}")
    with (
        tempfile.TemporaryDirectory() as name,
        patch.object(features, "load_backbone", cache(features.load_backbone)),
    ):
        folder = Path(name)
        theirs = partial(baseline.run, paths, folder / "baseline.h5")
        for label, keep_frames in (("frames discarded", False), ("frames kept", True)):
            ours = partial(run_ours, paths, folder, keep_frames)
            print(compare(f"Video to vectors, {label}", theirs, ours, rounds=3))
            agreement = cosines(folder)
            print(f"  cosine: mean {agreement.mean():.4f}, lowest {agreement.min():.4f}")


if __name__ == "__main__":
    main()
