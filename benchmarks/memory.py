"""Peak memory of decode, flow and features on a 1080p video, and on one ten times as long.

Each job runs in a new process on the CPU, with the `paper` preset's rates and sizes. The networks
have random weights, which take the same memory as real ones.
"""

import os
import re
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import av
import numpy as np

from posvc.datasets.clips import Segment, Video
from posvc.settings.backbones import BackboneSettings
from posvc.settings.video import FeatureRecipe, FlowSettings, FrameRequest

SHORT_SECONDS, LONGER, THREADS = 3, 10, 2
MAX_GROWTH, MAX_BYTES = 1.3, 3e9
RGB = FrameRequest("rgb", 256, fps=25)
STILLS = FrameRequest("rgb", 360, count=30)
FLOW = FlowSettings("cpu", median=False, fps=25, short_side=256)
RESNET = BackboneSettings("timm", model="resnet152.tv_in1k", weights="random")
I3D_FLOW = BackboneSettings("i3d", input="flow", weights="random")

Job = Callable[[Video, Path], None]


# Each job imports only its own stage, as it does in the workflow.
def decode(video: Video, folder: Path) -> None:
    from posvc.extraction.frames import decode_shard

    decode_shard([video], RGB, folder / "frames.h5", "key", THREADS)


def flow(video: Video, folder: Path) -> None:
    from posvc.extraction.flow import flow_shard

    flow_shard([video], FLOW, None, folder / "flow.h5", folder / "backend", "key", THREADS)


def features(backbone: BackboneSettings, video: Video, folder: Path) -> None:
    from posvc.extraction.features import feature_shard

    if backbone.inputs == "flow":
        frames, settings, source = FLOW.frames, FLOW, folder / "flow.h5"
    else:
        frames, settings, source = STILLS, None, None
    recipe = FeatureRecipe(backbone.type, backbone, 30, 7, "float32", frames, settings)
    files = [folder / name for name in ("sequences.h5", "maps.h5", "backend", "precision")]
    feature_shard([video], recipe, source, *files, "key", THREADS)


JOBS: dict[str, Job] = {
    "decode": decode,
    "flow, from the video": flow,
    "features, ResNet-152 from the video": partial(features, RESNET),
    "features, I3D from stored flow": partial(features, I3D_FLOW),
}


def render(path: Path, seconds: float) -> Video:
    """A drifting texture, with B-frames, since they make the decoder hold the most."""
    coarse = np.random.default_rng(0).integers(0, 256, (27, 48, 3), np.uint8)
    planes = av.VideoFrame.from_ndarray(coarse).reformat(1920, 1080, "yuv420p").to_ndarray()
    with av.open(str(path), "w") as container:
        options = {"preset": "ultrafast", "bf": "2"}
        stream = container.add_stream("libx264", 25, options, width=1920, height=1080)
        for index in range(round(seconds * 25)):
            frame = av.VideoFrame.from_ndarray(np.roll(planes, 2 * index, axis=1), "yuv420p")
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return Video(path.stem, path, (Segment(path.stem),))


def run_and_measure(job: Job, video: Video, folder: Path) -> int:
    job(video, folder / video.id)
    # Unlike ru_maxrss, this high-water mark is not inherited from the parent.
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kilobytes)


def peak_bytes(job: Job, video: Video, folder: Path) -> int:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(run_and_measure, job, video, folder).result()


def main() -> None:
    os.environ.update(CUDA_VISIBLE_DEVICES="", OMP_NUM_THREADS=str(THREADS), TQDM_DISABLE="1")
    missed = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Compiling the flow kernel would raise the first peak, and so flatter the ratio.
        peak_bytes(flow, render(folder / "warm-up.mp4", 0.1), folder)
        videos = [render(folder / f"{n}.mp4", n * SHORT_SECONDS) for n in (1, LONGER)]
        for label, job in JOBS.items():
            short, long = (peak_bytes(job, video, folder) for video in videos)
            print(
                f"Peak memory of {label}: {short / 1e6:.0f} MB for {SHORT_SECONDS} s, "
                f"{long / 1e6:.0f} MB for {LONGER * SHORT_SECONDS} s ({long / short:.2f}x)",
                flush=True,
            )
            if long > MAX_GROWTH * short or max(short, long) > MAX_BYTES:
                missed.append(label)
    if missed:
        raise SystemExit(f"Past {MAX_GROWTH}x or {MAX_BYTES / 1e9:.0f} GB: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
