"""The job that joins a feature set's shards, and decides what bad videos mean for the run."""

from collections.abc import Sequence
from pathlib import Path

from posvc.errors import PosvcError
from posvc.settings.video import FeatureRecipe
from posvc.store import hdf5
from posvc.store.features import write_index
from posvc.store.full_disk import needing_room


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
    if clips_by_reason and not (skip_bad and usable):
        bad = sum(map(len, clips_by_reason.values()))
        lines = [f"  {', '.join(clips)}: {reason}" for reason, clips in clips_by_reason.items()]
        cure = "Mend the files, or leave them out with `bad_videos: skip`."
        raise PosvcError(
            f"{bad} of {bad + usable} clips cannot give {recipe.name} features:\n"
            + "\n".join(sorted(lines))
            + (f"\n{cure} The finished work is kept." if usable else "")
        )
    with needing_room(output):
        write_index(output, recipe, sequences, maps)
