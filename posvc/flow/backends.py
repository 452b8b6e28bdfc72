"""Which flow backends this machine can run, and which one `auto` means."""

import os
import shutil
import sysconfig
import warnings
from importlib.util import find_spec
from pathlib import Path

from posvc.errors import PosvcError
from posvc.machine.gpus import find_driver, gpu_problem

BACKENDS = ("triton", "opencv-cuda", "cpu", "opencv")  # In the order that `auto` tries them.
GPU_BACKENDS = ("triton", "opencv-cuda")
TRITON_CAPABILITY = (7, 0)  # Volta

GPU_BATCH_PIXELS = 128 * 340 * 256
CPU_BATCH_PIXELS = 64 * 340 * 256


def resolve_backend(backend: str, median: bool) -> str:
    """The backend that will run. One that is named outright and unavailable is an error."""
    if backend == "auto":
        return _best_backend(median)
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


def _best_backend(median: bool) -> str:
    # Asking the driver first spares a machine without a GPU the seconds of importing torch.
    if median or not find_driver():
        return "cpu"
    for name in GPU_BACKENDS:
        if not backend_problem(name, median):
            return name
    warnings.warn(f"Flow runs on the CPU, since 'triton' cannot: {_triton_problem()}", stacklevel=1)
    return "cpu"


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
            f"the OpenCV in {Path(cv2.__file__).parent} was built without CUDA, as all those on "
            "PyPI and conda-forge are. `make opencv-cuda` builds one, as docs/flow.md describes. "
            "Or use the backend 'triton'."
        )
    if cv2.cuda.getCudaEnabledDeviceCount() < 1:
        return "OpenCV sees no CUDA device. Run on a machine with a GPU, or use the backend 'cpu'."
    return None


def _triton_problem() -> str | None:
    if find_spec("triton") is None:
        return (
            "Triton is not installed. Run `pip install triton` (Linux), or use the backend 'cpu'."
        )
    if os.environ.get("TRITON_INTERPRET") == "1":
        return None
    driver = find_driver()
    if driver is None:
        return "there is no CUDA device. Run on a machine with a GPU, or use the backend 'cpu'."
    for card in driver.cards:
        if card.capability < TRITON_CAPABILITY:
            return f"the {card.name} is too old for Triton. Use the backend 'cpu'."
    return gpu_problem() or _compiler_problem()


def _compiler_problem() -> str | None:
    """Triton builds a small Python extension on first use, and looks for a compiler in this way."""
    compilers = [os.environ["CC"]] if "CC" in os.environ else ["gcc", "clang"]
    if not any(map(shutil.which, compilers)):
        return (
            f"Triton needs a C compiler, and there is no {' or '.join(compilers)}. Install gcc or "
            "load its module, or name a compiler in CC, or use the backend 'cpu'."
        )
    header = Path(sysconfig.get_config_var("INCLUDEPY"), "Python.h")
    if not header.is_file():
        return (
            f"Triton needs Python's headers, and there is no {header}. Install them "
            "(python3-dev on Debian and Ubuntu), or use the backend 'cpu'."
        )
    return None
