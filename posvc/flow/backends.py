"""Which flow backends this machine can run, and which one `auto` means."""

import ctypes
import os
from importlib.util import find_spec

from posvc.errors import PosvcError

BACKENDS = ("opencv-cuda", "triton", "cpu", "opencv")  # In the order that `auto` tries them.
GPU_BACKENDS = ("opencv-cuda", "triton")

GPU_BATCH_PIXELS = 128 * 340 * 256
CPU_BATCH_PIXELS = 64 * 340 * 256


def resolve_backend(backend: str, median: bool) -> str:
    """The backend that will run. One that is named outright and unavailable is an error."""
    if backend == "auto":
        candidates = BACKENDS if _has_cuda_driver() else ("cpu",)
        return next(name for name in candidates if backend_problem(name, median) is None)
    if problem := backend_problem(backend, median):
        raise PosvcError(f"The flow backend '{backend}' cannot run: {problem}")
    return backend


def backend_problem(name: str, median: bool) -> str | None:
    """Why a backend cannot run here, with the cure; None if it can."""
    if name not in BACKENDS:
        return f"there is no such backend. Choose from auto, {', '.join(BACKENDS)}."
    if median and name in GPU_BACKENDS:
        return "it has no median filter. Turn the filter off, or use the backend 'cpu'."
    if name == "opencv-cuda":
        return _opencv_cuda_problem()
    if name == "triton":
        return _triton_problem()
    if name == "opencv":
        return _opencv_problem()
    return None


def preferred_batch(backend: str, height: int, width: int, threads: int) -> int:
    """How many pairs a call needs to keep the backend busy, within bounded memory."""
    if backend in GPU_BACKENDS:
        return min(max(GPU_BATCH_PIXELS // (height * width), 1), 1024)
    # Pairs differ in cost, so each thread gets several, and all finish at about the same time.
    return threads * min(max(CPU_BATCH_PIXELS // (height * width * threads), 1), 16)


def _has_cuda_driver() -> bool:
    """Spares a machine without a GPU the seconds that importing torch takes."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _opencv_problem() -> str | None:
    import cv2

    if hasattr(getattr(cv2, "optflow", None), "DualTVL1OpticalFlow_create"):
        return None
    return (
        "this OpenCV lacks the contrib modules. Uninstall every opencv-* package, "
        "then run `pip install opencv-contrib-python-headless`."
    )


def _opencv_cuda_problem() -> str | None:
    import cv2

    if not hasattr(cv2.cuda, "OpticalFlowDual_TVL1"):
        return (
            "this OpenCV was built without CUDA, as all those on PyPI and conda-forge are. "
            "Build one as docs/flow.md describes, or use the backend 'triton'."
        )
    if cv2.cuda.getCudaEnabledDeviceCount() < 1:
        return "OpenCV sees no CUDA device. Run on a machine with a GPU, or use the backend 'cpu'."
    return None


def _triton_problem() -> str | None:
    no_device = (
        "PyTorch sees no CUDA device. Run on a machine with a GPU, or use the backend 'cpu'."
    )
    if find_spec("triton") is None:
        return (
            "Triton is not installed. Run `pip install triton` (Linux), or use the backend 'cpu'."
        )
    if os.environ.get("TRITON_INTERPRET") == "1":
        return None
    if not _has_cuda_driver():
        return no_device
    import torch

    return None if torch.cuda.is_available() else no_device
