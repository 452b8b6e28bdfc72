"""The Triton TV-L1 beside plain PyTorch, from frames in host memory to flow in host memory.

    python -m benchmarks.gpu_flow [FRAMES.npy]

FRAMES.npy holds grey uint8 frames, (T, H, W) or (clips, T, H, W). Without it they are rendered.
"""

import sys
import time
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from benchmarks.harness import Comparison
from benchmarks.rendered_frames import moving_texture
from benchmarks.torch_tvl1 import torch_tvl1
from posvc.flow import tvl1
from posvc.flow.backends import backend_problem
from posvc.flow.gpu.batches import solve, trusted_depth

# An iteration reads and writes a pixel's flow and duals (6 floats), and reads its data term (3).
BYTES_PER_PIXEL_ITERATION = 4 * (2 * 6 + 3)
CHECKED_PAIRS = 8


def main(arguments: Sequence[str] = ()) -> None:
    if problem := backend_problem("triton", median=False):
        print(f"TV-L1 on the GPU: skipped, since {problem}")
        return
    clips = _clips(arguments)
    pairs = sum(len(clip) - 1 for clip in clips)
    height, width = clips[0].shape[1:]
    print(f"{torch.cuda.get_device_name()}: {len(clips)} clips, {pairs} pairs of {width}x{height}")
    _report_errors(clips)

    comparison = Comparison("Triton TV-L1 against plain PyTorch, a clip each round")
    for clip in clips:
        comparison.add_round(partial(_plain, clip), partial(tvl1, clip, "triton"))
    ours, plain = sum(comparison.ours.seconds), sum(comparison.baseline.seconds)
    print(comparison)
    print(f"  in all {pairs / ours:.0f} pairs/s against {pairs / plain:.0f}: {plain / ours:.1f}x")
    for depth in sorted({1, trusted_depth()}):
        _report_traffic(clips, pairs, depth)
    if not backend_problem("opencv-cuda", median=False):
        _against_opencv_cuda(clips)


def _clips(arguments: Sequence[str]) -> list[np.ndarray]:
    if not arguments:
        return [moving_texture(129, 256, 340, seed) for seed in range(3)]
    frames = np.load(arguments[0])
    return list(frames.reshape(-1, *frames.shape[-3:]))


def _plain(frames: np.ndarray) -> np.ndarray:
    return torch_tvl1(torch.tensor(frames, device="cuda")).cpu().numpy()


def _report_errors(clips: list[np.ndarray]) -> None:
    """Also warms up both sides."""
    starts = [clip[: CHECKED_PAIRS + 1] for clip in clips]
    reference = np.concatenate([tvl1(frames, "cpu") for frames in starts])
    for name, compute in (("Triton", partial(tvl1, backend="triton")), ("PyTorch", _plain)):
        flows = np.concatenate([compute(frames) for frames in starts])
        errors = np.linalg.norm(flows - reference, axis=-1).mean((1, 2))
        print(f"  {name} against cpu: {errors.mean():.4f} px mean, worst pair {errors.max():.4f}")


def _against_opencv_cuda(clips: list[np.ndarray]) -> None:
    start = clips[0][: CHECKED_PAIRS + 1]
    error = np.linalg.norm(tvl1(start, "opencv-cuda") - tvl1(start, "cpu"), axis=-1).mean()
    comparison = Comparison(f"Triton against OpenCV CUDA, which is {error:.3f} px from cpu")
    for clip in clips:
        comparison.add_round(partial(tvl1, clip, "opencv-cuda"), partial(tvl1, clip, "triton"))
    print(comparison)


def _report_traffic(clips: list[np.ndarray], pairs: int, depth: int) -> None:
    """The traffic is what single iterations would need, so leaps may pass 100%."""
    on_device = [torch.tensor(clip, device="cuda") for clip in clips]
    solve(on_device[0][:2], depth)  # Compiles.
    torch.cuda.reset_peak_memory_stats()
    start = time.perf_counter()
    work = sum(solve(frames, depth)[1] for frames in on_device)
    seconds = time.perf_counter() - start
    peak = torch.cuda.max_memory_allocated()
    traffic, ceiling = work * BYTES_PER_PIXEL_ITERATION / seconds, _copy_bandwidth()
    print(
        f"  at most {depth} iterations a pass, without transfers: "
        f"{pairs / seconds:.0f} pairs/s in {peak / 2**30:.1f} GiB; "
        f"{work / pairs / 1e6:.0f} M pixel-iterations a pair move {traffic / 1e12:.2f} TB/s, "
        f"{traffic / ceiling:.0%} of a plain copy's {ceiling / 1e12:.2f} TB/s"
    )


def _copy_bandwidth(repeats: int = 20) -> float:
    """Bytes read and written per second, on arrays far larger than the cache."""
    source = torch.rand(2**28, device="cuda")
    target = source.clone()
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(repeats):
        target.copy_(source)
    torch.cuda.synchronize()
    return 2 * source.nbytes * repeats / (time.perf_counter() - start)


if __name__ == "__main__":
    main(sys.argv[1:])
