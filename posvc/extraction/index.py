"""The job that joins a feature set's shards, and decides what bad videos mean for the run."""

import logging
from collections.abc import Sequence
from pathlib import Path

from posvc.errors import PosvcError
from posvc.settings.video import FeatureRecipe
from posvc.store import hdf5
from posvc.store.features import write_index


def index_features(
    recipe: FeatureRecipe,
    sequences: Sequence[Path],
    maps: Sequence[Path],
    output: Path,
    skip_bad: bool,
) -> None:
    clips_by_reason: dict[str, list[str]] = {}
    usable = 0
    for path in sequences:
        with hdf5.open_file(path) as file:
            usable += len(file)
            for clip, reason in hdf5.read_header(file, "sequences").failures.items():
                clips_by_reason.setdefault(reason, []).append(clip)
    if clips_by_reason:
        bad = sum(map(len, clips_by_reason.values()))
        lines = sorted(f"  {', '.join(clips)}: {why}" for why, clips in clips_by_reason.items())
        text = "\n".join(
            [f"{bad} of {bad + usable} clips cannot give {recipe.name} features:", *lines]
        )
        cure = "Mend the files, or leave them out with `bad_videos: skip`."
        if not (skip_bad and usable):
            raise PosvcError(f"{text}\n{cure} The finished work is kept." if usable else text)
        logging.getLogger(__name__).warning("%s\nThey are left out.", text)
    write_index(output, recipe, sequences, maps)
