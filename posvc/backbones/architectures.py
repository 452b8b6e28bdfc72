"""Which image-text-to-text checkpoints have a tower that can run apart from the rest."""

from pathlib import Path

from posvc.downloads.hub_folder import CONFIG, read_json

# By `model_type`. Each gives a square of tokens for a frame, and reads them as it reads words.
APART = ("idefics3", "smolvlm")


def architecture(folder: Path) -> str:
    return str(read_json(folder / CONFIG).get("model_type", "unknown"))


def runs_apart(folder: Path) -> bool:
    return architecture(folder) in APART
