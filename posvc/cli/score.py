"""`posvc score`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def score(
    predictions: Annotated[Path, Argument(help="COCO results: image_id and caption.")],
    references: Annotated[
        Path, Argument(help="COCO captions, or a dataset's own annotations (file or folder).")
    ],
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score captions with pycocoevalcap, by its names and on its scale."""
    from posvc.metrics.evaluate import score_predictions

    scores = score_predictions(predictions, references)
    if as_json:
        print(json.dumps(scores))
    else:
        print("\n".join(f"{name:8} {value:.4f}" for name, value in scores.items()))
