"""How large each dataset is, by its own files or as published, and whether it will fit the disk."""

from collections.abc import Sequence
from dataclasses import dataclass

from posvc.datasets.contents import Contents
from posvc.datasets.releases import RELEASES
from posvc.datasets.video_folder import VideoFolder
from posvc.errors import PosvcError
from posvc.extraction.disk import (
    STORES,
    Footage,
    check_space,
    kept,
    measure_videos,
    nearest_existing,
)
from posvc.extraction.keeping import Demand, choose_keep
from posvc.plan.dataset import Dataset
from posvc.settings.load import Study


@dataclass(frozen=True)
class Outlook:
    dataset: Dataset
    contents: Contents | PosvcError
    footage: Footage | None = None  # None if nothing tells, and for the demo
    captions: Sequence[int] = ()  # how many each training clip has
    lacks_release: bool = False  # It is a published dataset, and none of its videos is here.

    @property
    def study(self) -> Study:
        return self.dataset.study

    @property
    def reads_video(self) -> bool:
        return any(recipe.frames for recipe in self.study.recipes)

    @property
    def download(self) -> int:
        """The bytes of videos that `posvc fetch` will bring."""
        return (RELEASES[self.study.settings.format].size or 0) if self.lacks_release else 0


def look_at(dataset: Dataset) -> Outlook:
    study, settings = dataset.study, dataset.settings
    release = RELEASES.get(settings.format)
    try:
        contents = dataset.contents
    except PosvcError as error:
        if release is None:
            return Outlook(dataset, error)
        lacks = not (settings.videos and VideoFolder(settings.videos).stems())
        footage = Footage.published(settings.format)
        return Outlook(dataset, error, footage, release.extent.training_captions, lacks)
    if dataset.is_demo:
        return Outlook(dataset, contents)
    footage = measure_videos(contents.videos, contents.seconds, settings.format)
    captions = [len(clip.captions) for clip in contents.clips if clip.split == "train"]
    lacks = any(r.frames for r in study.recipes) and len(contents.missing) == len(contents.videos)
    return Outlook(dataset, contents, footage, captions, lacks and release is not None)


def disk_verdicts(outlooks: Sequence[Outlook]) -> dict[str, tuple[bool, str]]:
    """By dataset: whether it fits beside the downloads and the datasets before it, and in words."""
    downloads = sum(each.download for each in outlooks if _videos_beside_results(each.dataset))
    known = [(e.dataset, e.footage) for e in outlooks if e.reads_video and e.footage]
    known = [(dataset, footage) for dataset, footage in known if footage.seconds]
    demands, promised = [_demand(*each) for each in known], float(downloads)
    choices = choose_keep(demands, promised)
    verdicts: dict[str, tuple[bool, str]] = {}
    for (dataset, footage), demand, choice in zip(known, demands, choices, strict=True):
        needs = {made: footage.bytes_of(made) for made in kept(dataset.study.recipes, choice.keep)}
        added = demand.added(choice.keep)
        ahead = ["the download"] * bool(downloads) + ["the datasets above"] * bool(verdicts)
        stored = round(sum(needs.values()) - added)
        fits, text = check_space(demand.folder, needs, stored, promised, " and ".join(ahead))
        verdicts[dataset.name] = fits, f"{text} {choice.notice}".strip()
        promised += added
    return verdicts


def _demand(dataset: Dataset, footage: Footage) -> Demand:
    """By folders. A run goes by single shards, whose names take a reading of every video."""
    missing = {}
    for made in kept(dataset.study.recipes, "all"):
        files = (dataset.folder / STORES[type(made)] / dataset.variant(made)).glob("*.h5")
        missing[made] = max(0, footage.bytes_of(made) - sum(file.stat().st_size for file in files))
    return Demand(dataset.folder, dataset.settings.keep, missing)


def _videos_beside_results(dataset: Dataset) -> bool:
    places = dataset.settings.videos or dataset.folder, dataset.folder
    return len({nearest_existing(place).stat().st_dev for place in places}) == 1
