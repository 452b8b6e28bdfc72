"""`posvc score`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from posvc.errors import printable


def score(
    predictions: Annotated[
        Path,
        Argument(help="A caption per clip: COCO results, other JSON, or id<TAB>caption lines."),
    ],
    references: Annotated[
        Path, Argument(help="Captions as JSON or a table, or a dataset's own annotations.")
    ],
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    partial: Annotated[bool, Option("--partial", help="Score only part of a split.")] = False,
    id_field: Annotated[str | None, Option(help="The references' field for the clip.")] = None,
    caption_field: Annotated[str | None, Option(help="The references' field for captions.")] = None,
    prediction_id_field: Annotated[str | None, Option(help="The same for predictions.")] = None,
    prediction_field: Annotated[str | None, Option(help="The predicted caption's field.")] = None,
) -> None:
    """Score captions with pycocoevalcap, by its names and on its scale."""
    from posvc.datasets.fields import Fields
    from posvc.metrics.evaluate import match_predictions

    matched = match_predictions(
        predictions,
        references,
        Fields(
            {"id": prediction_id_field, "caption": prediction_field},
            {"id": "--prediction-id-field", "caption": "--prediction-field"},
        ),
        Fields(
            {"id": id_field, "caption": caption_field},
            {"id": "--id-field", "caption": "--caption-field"},
        ),
        partial,
    )
    scores = matched.scores()
    if as_json:
        print(json.dumps(scores | {"clips": matched.clips, "out_of": matched.out_of}))
    else:
        print("\n".join(f"{name:8} {value:.4f}" for name, value in scores.items()))
        splits = printable(f" ({', '.join(matched.splits)})") if matched.splits else ""
        print(f"{'Clips':8} {matched.clips:,} of {matched.out_of:,}{splits}")
