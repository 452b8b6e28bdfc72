"""Which axis is which in an array of features that was made elsewhere."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from posvc.errors import PosvcError

Channels = Literal["first", "last"] | None


@dataclass(frozen=True)
class Layout:
    """The array holds `steps` maps of the shape `step`. A vector is a map of one cell."""

    steps: int
    step: tuple[int, ...]  # (channels, H, W), or (H, W, channels)
    step_axis: int | None  # in the stored array; None if it is one step
    channels_last: bool = False

    @property
    def width(self) -> int:
        return self.step[-1 if self.channels_last else 0]


def layout_of(stored: Any, channels: Channels, where: str) -> Layout:
    """Raises ValueError for a fault of this clip, and PosvcError if a setting must decide."""
    shape: tuple[int, ...] = stored.shape
    if stored.dtype.kind not in "fiu" or not shape or not stored.size:
        raise _refusal(stored)
    batched = len(shape) in (3, 5) and shape[0] == 1
    match shape[batched:]:
        case (width,):
            return Layout(1, (width, 1, 1), None)
        case (steps, width):
            return Layout(steps, (width, 1, 1), int(batched))
        case (steps, 1, width) if width > 1:  # a batch of one at each step
            return Layout(steps, (width, 1, 1), 0)
        case (_, _, _) as step:
            # Anything else could also be (steps, regions, channels).
            guess: Channels = "first" if step[0] == max(step) else None
            layout = Layout(1, step, None)
        # A video network gives (1, channels, steps, H, W), with more channels than anything else.
        case (steps, *rest) if len(rest) == 3 and not (batched and steps > max(rest)):
            guess, layout = _guess(*rest), Layout(steps, tuple(rest), int(batched))
        case _:
            raise _refusal(stored)
    if not (channels := channels or guess):
        raise PosvcError(
            f"{where}: its shape {shape} does not show which axis holds the channels. In the "
            "backbone, set channels: first for maps of (channels, H, W), or channels: last for "
            "(H, W, channels). Save features of regions or tokens as (steps, channels)."
        )
    return replace(layout, channels_last=channels == "last")


def _guess(first: int, middle: int, last: int) -> Channels:
    """Maps are mostly square, and mostly have more channels than rows or columns."""
    if first == middle:
        return "last" if last != first else "first" if first == 1 else None
    return "first" if middle == last or first > max(middle, last) else None


def _refusal(stored: Any) -> ValueError:
    return ValueError(
        f"it holds {stored.dtype} of shape {stored.shape}. Give numbers shaped "
        "(channels), (steps, channels), (channels, H, W) or (steps, channels, H, W)."
    )
