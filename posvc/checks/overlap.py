"""Whether a model folder has seen the clips that it is to be scored on."""

from posvc.errors import PosvcError
from posvc.models.folder.trained_on import read_trained_on
from posvc.plan.dataset import Dataset

NAMED_CLIPS = 5


def check_unseen(dataset: Dataset) -> None:
    """A published split stands as it is, so its own overlap counts against no model."""
    clips, overlapping = dataset.clips(*dataset.settings.splits), dataset.contents.overlapping
    for name, experiment in dataset.study.models.items():
        if not experiment.source:
            continue
        counted = [c for c in clips if experiment.reads_video and c.id not in overlapping]
        contents = {
            v.id: v.content for v in dataset.with_content(dataset.contents.videos_of(counted))
        }
        if seen := read_trained_on(experiment.source.folder).among(clips, contents):
            splits = " and ".join(dict.fromkeys(clip.split for clip in seen))
            raise PosvcError(
                f"The experiment {name} takes {experiment.source.folder}, which was trained on "
                f"{len(seen):,} of the {len(clips):,} clips that {dataset.name} would score it on, "
                f"in {splits}, such as {', '.join(clip.id for clip in seen[:NAMED_CLIPS])}. "
                "Move those clips to the train split, or take a model that has not seen them."
            )
