"""`posvc export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from posvc.cli.consent import AllowDownload, TrustCode
from posvc.files import expand_home


def export(
    model: Annotated[Path, Argument(help="A model folder.")],
    out: Annotated[Path, Argument(help="The folder to make.")],
    trust_code: TrustCode = False,
    allow_download: AllowDownload = False,
) -> None:
    """Copy a model with all the weights that it needs offline, and write its model card."""
    from posvc.inference import export as exporting
    from posvc.models.folder.manifest import card_file
    from posvc.report.model_card import write_card

    out = expand_home(out)
    exporting.export(expand_home(model), out, trust_code, allow_download, write_card)
    size = sum(file.stat().st_size for file in out.rglob("*") if file.is_file())
    print(f"Wrote {out} ({size / 1e6:,.0f} MB). Read its model card, {card_file(out)}.")
