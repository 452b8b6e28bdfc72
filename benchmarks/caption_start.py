"""CPU seconds of `posvc caption` on one clip, from the start of its process to the end.

    python -m benchmarks.caption_start [MODEL [CHECKOUT]]

MODEL is a GFN of the `light` preset: the demo's, unless another is named. The baseline is the posvc
in CHECKOUT, which must be able to read MODEL, or else a process that only imports torch and timm.
"""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import Comparison, Side, data_folder

CLIP = "msvd/videos/0lh_UWF9ZP4_27_31.avi"
HERE = Path(__file__).resolve().parents[1]
ROUNDS = 3


def run(side: Side, checkout: Path, arguments: list[str]) -> None:
    """Python finds posvc in the folder that it starts in."""
    with subprocess.Popen(
        [sys.executable, *arguments], cwd=checkout, stdout=subprocess.DEVNULL
    ) as p:
        _, status, usage = os.wait4(p.pid, 0)
    if status:
        raise SystemExit(f"This failed in {checkout}: python {' '.join(arguments)}")
    side.seconds.append(usage.ru_utime + usage.ru_stime)
    side.peak_bytes = max(side.peak_bytes, 1024 * usage.ru_maxrss)


def main(model: str = "results/demo/models/gfn/seed-0", checkout: str | None = None) -> None:
    clip, folder = (data_folder() / CLIP).resolve(), Path(model).resolve()
    caption = ["-m", "posvc", "caption", str(clip), "--model", str(folder)]
    baseline = (Path(checkout), caption) if checkout else (HERE, ["-c", "import torch, timm"])
    comparison = Comparison(f"One clip in CPU seconds, {checkout or 'imports alone'} over ours")
    turns = [(comparison.baseline, *baseline), (comparison.ours, HERE, caption)]
    for _, *command in turns:  # compiles bytecode and the flow kernel
        run(Side(), *command)
    for _ in range(ROUNDS):
        for turn in turns:
            run(*turn)
        turns.reverse()
    print(comparison)


if __name__ == "__main__":
    main(*sys.argv[1:])
