"""`posvc score`: anyone's predictions against anyone's references."""

from pathlib import Path

from posvc.datasets.references import read_references
from posvc.metrics.predictions import read_predictions
from posvc.metrics.scoring import check_predictions, score_captions


def score_predictions(predictions: Path, references: Path) -> dict[str, float]:
    """Corpus scores of the predicted clips, with pycocoevalcap's names and scale."""
    written = read_predictions(predictions)
    known = read_references(references)
    predicted = [(known.resolve(name), caption) for name, caption in written]
    check_predictions(predicted, known.captions, predictions, references)
    return score_captions(dict(predicted), known.captions).corpus
