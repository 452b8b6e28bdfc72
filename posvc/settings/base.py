"""Building blocks of the settings.

Settings are plain frozen dataclasses, so that the numerical code needs no pydantic. Pydantic
checks them where they come in from a file.
"""

from collections.abc import Callable
from typing import Annotated, Any


class Settings:
    """Base of every settings dataclass: an unknown key is an error."""

    __pydantic_config__ = {  # noqa: RUF012
        "extra": "forbid",
        "allow_inf_nan": False,
        "coerce_numbers_to_str": True,
    }


class Bounds:
    """Limits on a number, by pydantic's names: ge, gt, le, lt."""

    def __init__(self, **limits: float) -> None:
        self.limits = limits

    def __get_pydantic_core_schema__(self, source: type, handler: Callable[[type], Any]) -> Any:
        return {**handler(source), **self.limits}


Count = Annotated[int, Bounds(ge=1)]
Natural = Annotated[int, Bounds(ge=0)]
Positive = Annotated[float, Bounds(gt=0)]
NonNegative = Annotated[float, Bounds(ge=0)]
Fraction = Annotated[float, Bounds(ge=0, le=1)]
