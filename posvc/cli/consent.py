"""The options with which a user agrees to what a model folder wants."""

from typing import Annotated

from typer import Option

TrustCode = Annotated[
    bool, Option("--trust-code", help="Let the model run its own backbone or family.")
]
AllowDownload = Annotated[
    bool, Option("--allow-download", help="Fetch a checkpoint, or a backbone that the model names.")
]
