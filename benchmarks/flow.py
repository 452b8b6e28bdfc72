"""Our TV-L1 for the CPU beside OpenCV's, on real MSVD frames at short side 256."""

import itertools
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import av
import numpy as np

from benchmarks.core_limit import limit_per_pixel_iteration
from benchmarks.harness import Comparison, data_folder
from posvc.flow import tvl1
from posvc.flow.backends import preferred_batch
from posvc.flow.cpu import pairs

CLIPS = 22
SHORT_SIDE = 256
FIRST_FRAME = 20  # Past any fade-in.
TWO_CORE_CLIPS = 6


def main() -> None:
    videos = sorted((data_folder() / "msvd" / "videos").glob("*.avi"))
    videos = videos[:: len(videos) // CLIPS][:CLIPS]
    clips = [_grey_frames(video, 3) for video in videos]
    _against_opencv("TV-L1, one core", clips, median=False)
    _against_opencv("TV-L1 with the median filter, one core", [c[:2] for c in clips], median=True)
    batch = preferred_batch("cpu", SHORT_SIDE, 340, threads=2)
    _on_two_cores([_grey_frames(video, batch + 1) for video in videos[:TWO_CORE_CLIPS]])
    _against_the_limit(clips)


def _grey_frames(video: Path, count: int) -> np.ndarray:
    with av.open(str(video)) as container:
        frames = list(itertools.islice(container.decode(video=0), FIRST_FRAME, FIRST_FRAME + count))
    scale = SHORT_SIDE / min(frames[0].width, frames[0].height)
    width, height = round(frames[0].width * scale), round(frames[0].height * scale)
    return np.stack([frame.reformat(width, height, "gray").to_ndarray() for frame in frames])


def _against_opencv(name: str, clips: list[np.ndarray], median: bool) -> None:
    comparison, errors = Comparison(f"{name}, a clip each round"), []
    flows: dict[str, np.ndarray] = {}

    def side(backend: str, frames: np.ndarray) -> Callable[[], None]:
        return lambda: flows.update({backend: tvl1(frames, backend, median, threads=1)})

    for backend in ("opencv", "cpu"):
        side(backend, clips[0][:, :32, :32])()  # Imports and compiles.
    for frames in clips:
        comparison.add_round(side("opencv", frames), side("cpu", frames))
        errors.extend(np.linalg.norm(flows["cpu"] - flows["opencv"], axis=-1).mean((1, 2)))
    theirs, ours = sum(comparison.baseline.seconds), sum(comparison.ours.seconds)
    print(comparison)
    print(
        f"  in all {len(errors) / ours:.1f} pairs/s against {len(errors) / theirs:.2f}: "
        f"{theirs / ours:.1f}x; end-point error {np.mean(errors):.3f} px mean over "
        f"{len(errors)} pairs, worst pair {max(errors):.3f}"
    )


def _on_two_cores(clips: list[np.ndarray]) -> None:
    comparison = Comparison("TV-L1, two cores against one, a clip each round")
    for frames in clips:
        one, two = (partial(tvl1, frames, "cpu", threads=threads) for threads in (1, 2))
        comparison.add_round(one, two)
    print(comparison)


def _against_the_limit(clips: list[np.ndarray]) -> None:
    start, work = time.perf_counter(), 0
    for frames in clips:
        flows = np.empty((len(frames) - 1, *frames.shape[1:], 2), np.float32)
        work += pairs.fill(flows, frames, median=False, threads=1)
    cost, limit = (time.perf_counter() - start) / work, limit_per_pixel_iteration()
    print(
        f"TV-L1 takes {cost * 1e9:.2f} ns per pixel and iteration, pyramids and warps included: "
        f"{cost / limit:.1f} times the {limit * 1e9:.2f} ns that this core needs for an "
        "iteration's arithmetic alone"
    )


if __name__ == "__main__":
    main()
