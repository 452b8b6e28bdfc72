"""Building blocks of the settings.

Settings are plain frozen dataclasses, so that the numerical code needs no pydantic. Pydantic
checks them where they come in from a file.
"""

from typing import Annotated

try:
    from annotated_types import Interval
except ModuleNotFoundError:  # It comes with pydantic, without which nothing reads the bounds.

    def Interval(**bounds: float) -> None:  # type: ignore[no-redef]
        return None


class Settings:
    """Base of every settings dataclass: an unknown key is an error."""

    __pydantic_config__ = {  # noqa: RUF012
        "extra": "forbid",
        "allow_inf_nan": False,
        "coerce_numbers_to_str": True,
    }


Count = Annotated[int, Interval(ge=1, le=1_000_000)]
Duration = Annotated[int, Interval(ge=1)]  # in steps or epochs, where a huge one means "never"
Natural = Annotated[int, Interval(ge=0)]
Positive = Annotated[float, Interval(gt=0)]
NonNegative = Annotated[float, Interval(ge=0)]
Fraction = Annotated[float, Interval(ge=0, le=1)]
