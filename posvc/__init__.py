"""POS-guided video captioning, from raw video to paper tables.

The public names are `Captioner`, `PosvcError` and `flow.tvl1`.
"""

import importlib
from typing import TYPE_CHECKING

from posvc.errors import PosvcError

if TYPE_CHECKING:
    from posvc import flow
    from posvc.inference.captioner import Captioner

__all__ = ["Captioner", "PosvcError", "flow"]


def __getattr__(name: str) -> object:
    # Imported on first use: torch takes seconds, and most commands do not need it.
    if name == "Captioner":
        return importlib.import_module("posvc.inference.captioner").Captioner
    if name == "flow":
        return importlib.import_module("posvc.flow")
    raise AttributeError(f"module 'posvc' has no attribute {name!r}")
