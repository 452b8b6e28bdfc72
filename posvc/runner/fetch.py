"""Fetch what compute nodes will need, and leave a receipt for the workflow."""

from pathlib import Path

from posvc.backbones.weights import fetch
from posvc.files import to_json, write_text
from posvc.settings.backbones import BackboneSettings
from posvc.settings.corpus import TaggerSettings
from posvc.text.taggers import fetch_tagger


def weights(settings: BackboneSettings, receipt: Path) -> None:
    fetch(settings)
    write_text(receipt, to_json(settings))


def tagger(settings: TaggerSettings, receipt: Path) -> None:
    fetch_tagger(settings)
    write_text(receipt, to_json(settings))
