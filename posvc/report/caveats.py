"""What a table must say about footage that its models may have seen in training."""

from collections.abc import Iterable

from posvc.datasets.contents import Contents
from posvc.models.folder.trained_on import read_trained_on
from posvc.settings.load import Study


def caveats(study: Study, contents: Contents, experiments: Iterable[str]) -> tuple[str, ...]:
    split, said = study.settings.table_split, []
    clips = [clip.id for clip in contents.clips if clip.split == split]
    if count := len(contents.overlapping.intersection(clips)):
        said.append(
            f"{count:,} of the {len(clips):,} {split} clips overlap clips of another split, as the "
            "dataset was published."
        )
    for model in filter(None, map(study.models.get, experiments)):
        if not read_trained_on(model.source_folder).complete:
            said.append(
                f"{model.name} is unchecked: its model folder does not record all that it was "
                "trained on, which may include these clips."
            )
    return tuple(said)
