"""This machine's NVIDIA GPUs: whether torch can use them, and the cure if not."""

import ctypes
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass

Version = tuple[int, int]

# From cuda.h. These two errors mean that there is no GPU, not that one is broken.
_STUB_LIBRARY, _NO_DEVICE = 34, 100
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76


@dataclass(frozen=True)
class Card:
    name: str
    capability: Version


@dataclass(frozen=True)
class Driver:
    cuda: Version  # the newest CUDA that it knows
    cards: tuple[Card, ...]  # those that CUDA_VISIBLE_DEVICES leaves
    error: str | None = None  # why it did not start


@dataclass(frozen=True)
class _Build:
    """A published torch, as in the CUDA support matrix of PyTorch's RELEASE.md."""

    tag: str
    torch: str
    torchvision: str
    cuda: Version  # the driver must know at least this
    driver: int  # the first driver series that does
    cards: tuple[Version, Version]  # the lowest and the highest compute capability

    def suits(self, cards: tuple[Card, ...]) -> bool:
        return all(self.cards[0] <= card.capability <= self.cards[1] for card in cards)


_BUILDS = (
    _Build("cu130", "2.14.1", "0.29.1", (13, 0), 580, ((7, 5), (12, 9))),
    _Build("cu126", "2.14.1", "0.29.1", (12, 0), 525, ((5, 0), (9, 0))),  # the last for a V100
    _Build("cu128", "2.11.0", "0.26.0", (12, 8), 570, ((7, 5), (12, 9))),
)


def gpu_problem() -> str | None:
    """Why torch cannot use this machine's NVIDIA GPU, and the cure.

    None if there is no such GPU, it is hidden, or it works. This starts the driver, which reads
    CUDA_VISIBLE_DEVICES only once, so call it inside `own_gpu`, not before.
    """
    driver = find_driver()
    if driver is None:
        return None
    if driver.error:
        fault = f"the NVIDIA driver does not start ({driver.error})"
        cure = "See what `nvidia-smi` says. After a driver update, the machine needs a restart."
    elif found := _torch_fault(driver):
        fault, cure = found
    else:
        return None
    return (
        f"The GPU cannot be used: {fault}. {cure}\n"
        "To work on the CPU instead, run the workflow with `--config use_gpu=false`."
    )


def gpu_works() -> bool:
    """Unlike torch.cuda.is_available(), false for a card that torch has no code for."""
    import torch

    return gpu_problem() is None and torch.cuda.is_available()


def find_driver() -> Driver | None:
    """Ask the driver itself, which takes no torch and no nvidia-smi. None if it shows no GPU."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    try:
        library = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return None
    status = library.cuInit(0)
    if status in (_STUB_LIBRARY, _NO_DEVICE):
        return None
    version = _ask(library.cuDriverGetVersion)
    cuda = version // 1000, version % 1000 // 10
    if status:
        text = ctypes.c_char_p()
        library.cuGetErrorString(status, ctypes.byref(text))
        return Driver(cuda, (), f"error {status}: {(text.value or b'unknown').decode()}")
    cards = tuple(_card(library, index) for index in range(_ask(library.cuDeviceGetCount)))
    return Driver(cuda, cards) if cards else None


def _ask(function: Callable[..., int], *arguments: int) -> int:
    answer = ctypes.c_int()
    function(ctypes.byref(answer), *arguments)
    return answer.value


def _card(library: ctypes.CDLL, index: int) -> Card:
    device = _ask(library.cuDeviceGet, index)
    name = ctypes.create_string_buffer(256)
    library.cuDeviceGetName(name, len(name), device)
    major = _ask(library.cuDeviceGetAttribute, _CAPABILITY_MAJOR, device)
    minor = _ask(library.cuDeviceGetAttribute, _CAPABILITY_MINOR, device)
    return Card(name.value.decode(), (major, minor))


def _torch_fault(driver: Driver) -> tuple[str, str] | None:
    """What keeps the installed torch from a driver that works, and the cure."""
    import torch

    installed = f"torch {torch.__version__}"
    if not torch.version.cuda:
        return f"{installed} was built without CUDA", _build_advice(driver)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        available = torch.cuda.is_available()
    # A driver serves every CUDA of its own major version.
    if int(torch.version.cuda.partition(".")[0]) > driver.cuda[0]:
        return (
            f"the NVIDIA driver is too old for {installed}, which was built for CUDA "
            f"{torch.version.cuda}, while the driver goes up to {_dotted(driver.cuda)}",
            _build_advice(driver),
        )
    if not available:
        reason = f" ({said[0].message})" if said else ""
        return f"{installed} cannot start CUDA{reason}", "See what `nvidia-smi` says."
    for card in driver.cards:
        if not any(_runs(code, card.capability) for code in torch.cuda.get_arch_list()):
            return (
                f"{installed} has no code for the {card.name}, whose compute capability is "
                f"{_dotted(card.capability)}",
                _build_advice(driver),
            )
    return None


def _runs(code: str, capability: Version) -> bool:
    """Machine code (sm_80) runs on later cards of its major version, and PTX on any later card."""
    kind, _, number = code.partition("_")
    built = divmod(int(number.rstrip("af")), 10)
    return built <= capability and (kind == "compute" or built[0] == capability[0])


def _build_advice(driver: Driver) -> str:
    suitable = [build for build in _BUILDS if build.suits(driver.cards)]
    if not suitable:
        return (
            "No build of torch that posvc knows serves every card here. Hide those that are too "
            "old with CUDA_VISIBLE_DEVICES, or see https://pytorch.org/get-started/locally/."
        )
    fitting = [build for build in suitable if build.cuda <= driver.cuda]
    build = (fitting or suitable)[0]
    first = (
        "This build fits the driver and the card"
        if fitting
        else f"Have the driver updated to {build.driver} or later, and then run"
    )
    # With the tag in the version, pip does not take the installed build for the same release.
    return (
        f"{first}:\npip install torch=={build.torch}+{build.tag} "
        f"torchvision=={build.torchvision}+{build.tag} "
        f"--index-url https://download.pytorch.org/whl/{build.tag}"
    )


def _dotted(version: Version) -> str:
    return f"{version[0]}.{version[1]}"
