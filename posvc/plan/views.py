"""What each view of one experiment shows: its model folder, its captions and their measures."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from posvc.datasets.clips import Video
from posvc.plan.dataset import Dataset
from posvc.plan.fingerprints import sources_of
from posvc.plan.results import Data, Result
from posvc.report.inputs import gallery_clips
from posvc.settings.experiments import Predictions
from posvc.settings.families import import_family
from posvc.settings.parse import pick


class Views:
    """Each public method is named for a rule, and takes its wildcards but for the dataset."""

    def __init__(self, dataset: Dataset, outputs: Callable[[Result], dict[str, Path]]) -> None:
        self._dataset, self._outputs, self._view = dataset, outputs, dataset.view
        self._study, self._settings = dataset.study, dataset.settings
        self._split, self._content = dataset.settings.table_split, dataset.digests.content
        self._held = {clip.split for clip in dataset.contents.clips}
        self._gallery = gallery_clips(dataset.clips(self._split), self._settings.gallery)
        for name in (name for name in dir(type(self)) if not name.startswith("_")):
            setattr(self, name, cache(getattr(self, name)))

    def publish(self, experiment: str, seed: int) -> Result:
        model = pick(self._study.models, experiment, "experiment", "the selection")
        runs, source = self._dataset.members(model, seed), model.source_folder
        as_published = model.model.untrained() and import_family(model.family_code).pretrained_with
        clips = self._dataset.clips("train") if runs and not as_published else []
        videos, _ = self._dataset.footage(model.reads_video, "train", "val")
        counted = {"search": model.search, "content": source and self._content(source)}
        given = {"recipes": model.features, "source": source, "clips": clips, "videos": videos}
        return self._view("publish", {"experiment": experiment, "seed": seed}, runs, counted, given)

    def caption(self, experiment: str, seed: int, split: str) -> Result:
        where = {"experiment": experiment, "seed": seed, "split": split}
        counted: Data = {"clips": [clip.id for clip in self._dataset.clips(split)]}
        source = pick(self._study.experiments, experiment, "experiment", "the selection")
        if not isinstance(source, Predictions):
            return self._of_model("caption", where, [], counted)
        file = pick(source.files, split, "split", f"the predictions of {experiment}")
        counted |= {"file": file, "content": self._content(file), "partial": source.partial}
        counted["listing"] = self._dataset.contents.listing
        return self._view("import_predictions", where, [], counted)

    import_predictions = caption

    def embed_clips(self, split: str) -> Result:
        dataset, metric = self._dataset, self._settings.metric_models.FrameScore
        videos, footage = dataset.footage(True, split)
        counted, given = (
            {"from": [dataset.pinned(metric), footage]},
            {"learned": [metric], "videos": videos},
        )
        return self._view("embed_clips", {"split": split}, dataset.demo(), counted, given)

    def score(self, experiment: str, seed: int, split: str) -> Result:
        dataset, own, learned = self._dataset, self._settings.metrics, self._settings.learned
        needs = [self.caption(experiment, seed, split), dataset.corpus(split)]
        needs += [dataset.corpus("")] if "train" in self._held else []
        needs += [self.embed_clips(split)] if "FrameScore" in self._settings.learned_metrics else []
        needs += dataset.demo() if own else []  # A user's metric may open the videos.
        videos = {v.id: v.path for v in self._videos(split) if v.path} if own else {}
        made_from = [*(self._content(m.file) for m in own), *map(dataset.pinned, learned), *videos]
        counted = {"metrics": own, "out_of": self._out_of(split), "from": made_from}
        where = {"experiment": experiment, "seed": seed, "split": split}
        return self._view("score", where, needs, counted, {"videos": videos, "learned": learned})

    def measure_tags(self, **where: Any) -> Result:
        return self._of_model("measure_tags", where, [self._dataset.tags(where["split"])], {})

    def measure_control(self, **where: Any) -> Result:
        needs, judge = [self._dataset.tags(where["split"])], self._settings.judge
        return self._of_model("measure_control", where, needs, {}, tagger=judge)

    def trace(self, **where: Any) -> Result:
        counted = {"clips": sorted(clip.id for clip in self._gallery)}
        return self._of_model("trace", where, [], counted, tagger=self._settings.text.tagger)

    def _of_model(
        self, rule: str, where: Data, needs: list[Result], counted: Data, **given: Any
    ) -> Result:
        folder = self.publish(experiment=where["experiment"], seed=where["seed"])
        model = self._study.models[where["experiment"]]
        needs = [folder, *map(self._dataset.index, model.features), *needs]
        counted |= {"search": model.search, "from": list(map(self._dataset.pinned, given.values()))}
        also = [model.family_file] if model.family_file else sources_of(model.family_code)
        return self._view(rule, where, needs, counted, given, also)

    def _videos(self, split: str) -> list[Video]:
        """Their bytes are not read, which could take hours where no model needs them."""
        return self._dataset.footage(self._dataset.is_demo, split)[0]

    def _out_of(self, split: Any) -> int:
        """With the clips that `only_present` leaves out."""
        return len(self._dataset.contents.listing.splits[split])
