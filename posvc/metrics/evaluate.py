"""`posvc score`: anyone's predictions against anyone's references."""

from pathlib import Path

from posvc.datasets.caption_files import Fields
from posvc.datasets.references import read_predictions, read_references
from posvc.metrics.scoring import check_predictions, score_captions


def score_predictions(
    predictions: Path,
    references: Path,
    prediction_fields: Fields | None = None,
    reference_fields: Fields | None = None,
) -> dict[str, float]:
    """Corpus scores of the predicted clips, with pycocoevalcap's names and scale."""
    written = read_predictions(predictions, prediction_fields)
    known = read_references(references, reference_fields)
    predicted = [(known.resolve(name), caption) for name, caption in written]
    check_predictions(predicted, known.captions, predictions, references)
    return score_captions(dict(predicted), known.captions).corpus
