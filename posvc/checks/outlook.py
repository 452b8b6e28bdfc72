"""How large each dataset is, by its own files or as published, and whether it will fit the disk."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from posvc.datasets.contents import Contents, read_contents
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
from posvc.settings.load import Study

RESULTS = Path("results")


@dataclass(frozen=True)
class Outlook:
    study: Study
    contents: Contents | PosvcError
    footage: Footage | None = None  # None if nothing tells, and for the demo
    captions: Sequence[int] = ()  # how many each training clip has
    lacks_release: bool = False  # It is a published dataset, and none of its videos is here.

    @property
    def reads_video(self) -> bool:
        return any(recipe.frames for recipe in self.study.recipes)

    @property
    def download(self) -> int:
        """The bytes of videos that `posvc fetch` will bring."""
        return (RELEASES[self.study.settings.format].size or 0) if self.lacks_release else 0


def look_at(study: Study) -> Outlook:
    settings, release = study.settings, RELEASES.get(study.settings.format)
    try:
        contents = read_contents(study.name, settings, study.recipes, study.needed_splits)
    except PosvcError as error:
        if release is None:
            return Outlook(study, error)
        lacks = not (settings.videos and VideoFolder(settings.videos).stems())
        footage = Footage.published(settings.format)
        return Outlook(study, error, footage, release.extent.training_captions, lacks)
    if settings.format == "demo":
        return Outlook(study, contents)
    footage = measure_videos(contents.videos, contents.seconds, settings.format)
    captions = [len(clip.captions) for clip in contents.clips if clip.split == "train"]
    lacks = any(r.frames for r in study.recipes) and len(contents.missing) == len(contents.videos)
    return Outlook(study, contents, footage, captions, lacks and release is not None)


def disk_verdicts(outlooks: Sequence[Outlook]) -> dict[str, tuple[bool, str]]:
    """By dataset: whether it fits beside the downloads and the datasets before it, and in words."""
    downloads = sum(each.download for each in outlooks if _beside_results(each.study))
    promised = float(downloads)
    known = [(e.study, e.footage) for e in outlooks if e.footage and e.footage.seconds]
    known = [(study, footage) for study, footage in known if any(r.frames for r in study.recipes)]
    demands = [_demand(*each) for each in known]
    verdicts: dict[str, tuple[bool, str]] = {}
    choices = choose_keep(demands, promised)
    for (study, footage), demand, choice in zip(known, demands, choices, strict=True):
        needs = {made: footage.bytes_of(made) for made in kept(study.recipes, choice.keep)}
        added = demand.added(choice.keep)
        ahead = ["the download"] * bool(downloads) + ["the datasets above"] * bool(verdicts)
        stored = round(sum(needs.values()) - added)
        fits, text = check_space(demand.folder, needs, stored, promised, " and ".join(ahead))
        verdicts[study.name] = fits, f"{text} {choice.notice}".strip()
        promised += added
    return verdicts


def _demand(study: Study, footage: Footage) -> Demand:
    folder = RESULTS / study.name
    needs = {made: float(footage.bytes_of(made)) for made in kept(study.recipes, "all")}
    for kind, store in STORES.items():
        stored = float(sum(file.stat().st_size for file in folder.glob(f"{store}/*/*.h5")))
        for made in (made for made in needs if type(made) is kind):
            counted = min(stored, needs[made])
            needs[made], stored = needs[made] - counted, stored - counted
    return Demand(folder, study.settings.keep, needs)


def _beside_results(study: Study) -> bool:
    places = study.settings.videos or RESULTS, RESULTS / study.name
    return len({nearest_existing(place).stat().st_dev for place in places}) == 1
