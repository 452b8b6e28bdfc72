"""A metric of the user's own: a function, in a Python file, that gives each clip a value."""

import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import module_from_spec, spec_from_file_location
from inspect import signature
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from posvc.errors import PosvcError
from posvc.files import digest
from posvc.metrics.scores import Floats
from posvc.settings.tables import CustomMetric


@dataclass(frozen=True)
class ScoredClip:
    """What a function gets for each clip, if it has a parameter named `clips`."""

    id: str
    video: Path | None  # a file or a folder of frames; None if the dataset has neither
    start: float | None = None  # in seconds; None from the video's beginning
    end: float | None = None  # None to its end


class ClipMetric(Protocol):
    """The score of a split is the mean of its clips' values."""

    def __call__(self, predictions: list[str], references: list[list[str]], /) -> ArrayLike:
        """One finite number a clip, from its caption and its references as they were written."""


def load_metric(metric: CustomMetric) -> ClipMetric:
    spec = spec_from_file_location(f"posvc_metric_{digest(metric.file)}", metric.file)
    assert spec and spec.loader  # any .py file has both
    module = sys.modules[spec.name] = module_from_spec(spec)
    with _blaming(metric):
        spec.loader.exec_module(module)
    function: ClipMetric | None = getattr(module, metric.function, None)
    if not callable(function):
        raise PosvcError(
            f"{metric.file} has no function '{metric.function}'. Add it, or correct "
            f"custom_metrics.{metric.name}."
        )
    return function


def clip_values(
    metric: CustomMetric,
    clips: Sequence[ScoredClip],
    predictions: Sequence[str],
    references: Sequence[Sequence[str]],
) -> Floats:
    function = load_metric(metric)
    with _blaming(metric):
        asked: dict[str, Any] = {"clips": list(clips)} if _takes_clips(function) else {}
        result = function(list(predictions), list(map(list, references)), **asked)
    cure = f"Make {metric.function} in {metric.file} return a list of one finite number a clip."
    try:
        values = np.array(result, dtype=np.float64)
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise PosvcError(f"The metric {metric.name} gave no numbers ({error}). {cure}") from None
    if values.shape != (len(clips),):
        gave = f"values of shape {values.shape}" if values.ndim else repr(result)
        raise PosvcError(f"The metric {metric.name} gave {gave} for {len(clips)} clips. {cure}")
    for clip, value in zip(clips, values, strict=True):
        if not np.isfinite(value):
            raise PosvcError(f"The metric {metric.name} gave {value} for clip '{clip.id}'. {cure}")
    return values


def _takes_clips(function: ClipMetric) -> bool:
    try:
        return "clips" in signature(function).parameters
    except ValueError:  # A compiled function may have no signature.
        return False


@contextmanager
def _blaming(metric: CustomMetric) -> Iterator[None]:
    """Turn whatever the user's code raises into a message with its own file and line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        own = metric.file.resolve()
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if Path(frame.filename).resolve() == own]
        place = f"{metric.file}, line {lines[-1]}" if lines else str(metric.file)
        raise PosvcError(
            f"The metric {metric.name} failed in {place}: {type(error).__name__}: {error}. "
            "Mend the file and run again; the models and their captions are kept."
        ) from None
