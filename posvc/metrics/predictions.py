"""Reading captions in COCO's results format."""

from pathlib import Path

from posvc.datasets.annotations import expecting, read_json
from posvc.errors import PosvcError

_LAYOUT = 'a list of COCO results, such as [{"image_id": "video1", "caption": "a dog runs"}]'


def read_predictions(path: Path) -> list[tuple[str, str]]:
    """Each id, as text, with its caption."""
    content = read_json(path)
    with expecting(path, _LAYOUT):
        entries = content["predictions"] if isinstance(content, dict) else content
        predictions = [(str(entry["image_id"]), entry["caption"].strip()) for entry in entries]
    if not predictions:
        raise PosvcError(f"{path} holds no captions to score. Check that its split has clips.")
    return predictions
