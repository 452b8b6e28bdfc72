"""Pictures in the form that a self-contained page needs, and the gallery's file of them."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from posvc.files import read_versioned, write_versioned


@dataclass(frozen=True)
class Strip:
    """A clip's frames and flow as data addresses, or the reason why it has none."""

    frames: list[str]
    flow: list[str]
    problem: str


def data_address(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def write_strips(path: Path, strips: Mapping[str, Strip]) -> None:
    write_versioned(path, "gallery", 1, {"clips": strips})


def read_strips(path: Path) -> dict[str, Strip]:
    stored = read_versioned(path, "gallery", 1)["clips"]
    return {clip: Strip(**strip) for clip, strip in stored.items()}
