from pathlib import Path

from posvc.datasets.contents import read_contents
from posvc.settings.backbones import BackboneSettings
from posvc.settings.load import dataset_settings, load_config
from posvc.settings.video import FeatureRecipe


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def settings(name="mine", **keys):
    keys = {key: str(value) if isinstance(value, Path) else value for key, value in keys.items()}
    return dataset_settings(name, load_config({"datasets": {name: keys}}))


def imported(path):
    return FeatureRecipe("saved", BackboneSettings("features", path=path), 4, 1, "auto", None, None)


def contents(name="mine", recipes=(), **keys):
    return read_contents(name, settings(name, **keys), recipes)


def counts(found):
    """Clips in train, val and test, and captions."""
    splits = [clip.split for clip in found.clips]
    return *map(splits.count, ("train", "val", "test")), sum(len(c.captions) for c in found.clips)
