"""`posvc score`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from posvc.errors import PosvcError, printable

if TYPE_CHECKING:
    from posvc.settings.config import DatasetSettings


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
    metrics: Annotated[
        str, Option(help="Also score BERTScore or FrameScore, or both with a comma between.")
    ] = "",
    videos: Annotated[Path | None, Option(help="The folder of videos, for FrameScore.")] = None,
    bertscore_model: Annotated[str | None, Option(help="A name on the hub, or a folder.")] = None,
    bertscore_layer: Annotated[int | None, Option(help="The layer that is compared.")] = None,
    framescore_model: Annotated[str | None, Option(help="A CLIP or SigLIP checkpoint.")] = None,
    id_field: Annotated[str | None, Option(help="The references' field for the clip.")] = None,
    caption_field: Annotated[str | None, Option(help="The references' field for captions.")] = None,
    prediction_id_field: Annotated[str | None, Option(help="The same for predictions.")] = None,
    prediction_field: Annotated[str | None, Option(help="The predicted caption's field.")] = None,
) -> None:
    """Score captions with pycocoevalcap, by its names and on its scale."""
    from posvc.datasets.fields import Fields
    from posvc.metrics.evaluate import match_predictions

    chosen: dict[str, dict[str, Any]] = {
        "BERTScore": {"model": bertscore_model, "layer": bertscore_layer},
        "FrameScore": {"model": framescore_model},
    }
    settings = _settings(metrics, chosen)
    if ("FrameScore" in settings.learned_metrics) != bool(videos):
        raise PosvcError("--metrics FrameScore and --videos go together. Give both, or neither.")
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
    footage = matched.videos_in(videos, settings.folder_fps) if videos else []
    scores = matched.scores(settings.learned, footage)
    if as_json:
        print(json.dumps(scores | {"clips": matched.clips, "out_of": matched.out_of}))
    else:
        width = max(8, *map(len, scores))
        print("\n".join(f"{name:{width}} {value:.4f}" for name, value in scores.items()))
        splits = printable(f" ({', '.join(matched.splits)})") if matched.splits else ""
        print(f"{'Clips':{width}} {matched.clips:,} of {matched.out_of:,}{splits}")


def _settings(metrics: str, chosen: dict[str, dict[str, Any]]) -> "DatasetSettings":
    """The packaged defaults, under what the options chose for each metric."""
    from posvc.settings.load import dataset_settings, load_config
    from posvc.settings.parse import pick

    spellings = {name.lower(): name for name in chosen}
    asked = [
        spellings.get(name.lower()) or pick({n: n for n in chosen}, name, "metric", "--metrics")
        for name in metrics.replace(",", " ").split()
    ]
    models = {n: {k: v for k, v in keys.items() if v is not None} for n, keys in chosen.items()}
    for name in (name for name in models if models[name] and name not in asked):
        raise PosvcError(f"An option sets {name}, which is not asked for. Add --metrics {name}.")
    defaults = {"learned_metrics": asked, "metric_models": models}
    return dataset_settings("demo", load_config({"dataset_defaults": defaults}))
