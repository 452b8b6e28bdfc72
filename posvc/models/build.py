"""From settings to an untrained model."""

from collections.abc import Sequence

from posvc.models.asgn.model import Asgn
from posvc.models.gfn.model import Gfn
from posvc.models.interface import CaptionModel
from posvc.settings.asgn import AsgnSettings
from posvc.settings.gfn import GfnSettings

ModelSettings = GfnSettings | AsgnSettings


def model_class(settings: ModelSettings) -> type[CaptionModel]:
    return Gfn if isinstance(settings, GfnSettings) else Asgn


def build_model(
    settings: ModelSettings, widths: Sequence[int], vocabulary_size: int
) -> CaptionModel:
    """`widths` are the channels of each feature stream."""
    if isinstance(settings, GfnSettings):
        return Gfn(settings, widths, vocabulary_size)
    return Asgn(settings, widths, vocabulary_size)
