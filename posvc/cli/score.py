"""`posvc score`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def score(
    predictions: Annotated[
        Path,
        Argument(help="A caption per clip: COCO results, other JSON, or id<TAB>caption lines."),
    ],
    references: Annotated[
        Path, Argument(help="Captions as JSON or a table, or a dataset's own annotations.")
    ],
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    id_field: Annotated[str | None, Option(help="The references' field for the clip.")] = None,
    caption_field: Annotated[str | None, Option(help="The references' field for captions.")] = None,
    prediction_id_field: Annotated[str | None, Option(help="The same for predictions.")] = None,
    prediction_field: Annotated[str | None, Option(help="The predicted caption's field.")] = None,
) -> None:
    """Score captions with pycocoevalcap, by its names and on its scale."""
    from posvc.datasets.caption_files import Fields
    from posvc.metrics.evaluate import score_predictions

    scores = score_predictions(
        predictions,
        references,
        Fields(
            prediction_id_field, prediction_field, ("--prediction-id-field", "--prediction-field")
        ),
        Fields(id_field, caption_field, ("--id-field", "--caption-field")),
    )
    if as_json:
        print(json.dumps(scores))
    else:
        print("\n".join(f"{name:8} {value:.4f}" for name, value in scores.items()))
