"""Finding today's results among those of release 0.2, which had fixed names and a stamp each.

Nothing of that release is changed or removed. Its files get a second name, by the rule `adopt`.
"""

import errno
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

from posvc.datasets.clips import Video
from posvc.errors import PosvcError
from posvc.files import digest, read_versioned
from posvc.models.family import load_family
from posvc.models.folder.layout import FAMILY_FILE, VOCABULARY
from posvc.plan.dataset import Dataset, footage_digest
from posvc.plan.results import Result, portable, settings_digest
from posvc.settings.families import family_file
from posvc.settings.parse import parse

# Of that release's stages as we shipped them, under each Python. Edited code made other results.
SHIPPED = Path(__file__).with_name("fingerprints-0.2.txt").read_text().split()
SETTINGS_KEY = {"decode": "frames", "compute_flow": "flow", "extract": "recipe"}
READ_FAULTS = [os.strerror(code) for code in (errno.EIO, errno.EACCES, errno.ESTALE)]


class OldResults:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._track_code = dataset, dataset.versions.tracked
        self._stamps, self._stamp_of = dataset.folder / ".stamps", cache(self._find_stamp)

    def files_of(self, result: Result) -> list[Path]:
        """Its files under their old names, if today's settings and data would have given them."""
        is_release = set(result.versions.values()) == {"1"} or not self._track_code
        if not (self._stamps.exists() and is_release and (stamp := self._stamp_of(result))):
            return []
        folder = result.files[0].parent
        if result.rule in SETTINGS_KEY:
            kinds = (file.name.partition("-")[0] for file in result.files)
            files = [folder.with_name(stamp.parent.name) / f"{k}-{stamp.stem}.h5" for k in kinds]
        elif result.rule == "tag":
            files = [folder / "tagged.json"]
        else:
            files = [
                folder.parents[1] / stamp.parent.name / folder.name / f.name for f in result.files
            ]
        sizes = sorted(file.stat().st_size for file in files if file.exists())
        whole = sizes == sorted(read_versioned(stamp, "stamp", 1)["sizes"].values())
        return files if whole else []

    def _find_stamp(self, result: Result) -> Path | None:
        dataset, given, rule = self._dataset, result.arguments, result.rule
        if rule in SETTINGS_KEY:
            videos = given["videos"]
            if dataset.is_demo:
                drawn = self._params(self._stamps / "render_demo.json").get("code")
                videos = [
                    replace(v, content=digest([dataset.settings.clips, drawn])) for v in videos
                ]
            stamp = self._stamps / rule / self._variant(given["made"]) / f"{given['slot']}.json"
            if not self._has(stamp, _settings(rule, given) | {"videos": footage_digest(videos)}):
                return None
            return (
                None if any(map(self._is_retouched, videos)) or _misread(stamp, result) else stamp
            )
        if rule.startswith("train_"):
            stamps = self._stamps.glob(f"{rule}/*/seed-{result.wildcards['seed']}.json")
            return next((stamp for stamp in stamps if self._trained(stamp, result)), None)
        if rule == "index_features":
            stamp = self._stamps / rule / f"{self._variant(given['recipe'])}.json"
            return stamp if self._follows(stamp, result) else None
        captions = {
            split: digest(
                [(c.id, c.video, c.start, c.end, c.captions) for c in dataset.clips(split)]
            )
            for split in ("train", "val")
            if rule == "corpus"
        }
        settings = {
            "corpus": {"captions": captions},
            "tag": {"tagger": dataset.tagger(dataset.settings.text.tagger)},
            "vocabulary": given,
        }.get(rule)
        stamp = self._stamps / f"{rule}.json"
        return (
            stamp
            if settings and self._has(stamp, settings) and self._follows(stamp, result)
            else None
        )

    def _trained(self, stamp: Path, run: Result) -> bool:
        """The old name of a run was a digest of its settings, its features and its start."""
        given, params = run.arguments, self._params(stamp)
        folder = self._dataset.folder / "runs" / given["stage"] / stamp.parent.name / stamp.stem
        own, digests = family_file(given["family"]), self._dataset.digests
        with suppress(PosvcError, KeyError):
            model, training = (params["settings"]["recipe"][key] for key in ("model", "training"))
            features = [
                self._variant(n.arguments["recipe"])
                for n in run.needs
                if n.rule == "index_features"
            ]
            before = (
                self._stamp_of(run.needs[-1]) if run.needs[-1].rule.startswith("train_") else None
            )
            start = (
                before.parent.name
                if before
                else given["start_from"] and digests.content(given["start_from"])
            )
            counted = [
                digests.content(f / VOCABULARY) for f in (folder, self._dataset.folder / "text")
            ]
            return (
                stamp.parent.name.endswith(settings_digest([[model, training, features], start], 8))
                and asdict(load_family(given["family"]).read_settings(model)) == given["model"]
                and parse(type(given["training"]), training) == given["training"]
                and params["settings"]["max_words"] == given["max_words"]
                and (
                    digests.content(own) == digests.content(folder / FAMILY_FILE)
                    if own
                    else self._is_shipped(params)
                )
                # Where all files have one date, the words that it counted tell its captions.
                and self._follows(
                    stamp, run, or_same_date=bool(given["start_from"]) or len(set(counted)) == 1
                )
            )
        return False

    def _follows(self, stamp: Path, result: Result, or_same_date: bool = True) -> bool:
        """That release told by their dates whether a result was made from today's inputs."""
        before = [self._stamp_of(need) for need in result.needs]
        if not (stamp.exists() and all(before)):
            return False
        made, last = stamp.stat().st_mtime, max((s.stat().st_mtime for s in before if s), default=0)
        return made > last or (made == last and or_same_date)

    def _has(self, stamp: Path, settings: object) -> bool:
        params = self._params(stamp)
        return params.get("settings") == portable(settings) and self._is_shipped(params)

    def _is_shipped(self, params: Mapping[str, Any]) -> bool:
        return not self._track_code or all(code in SHIPPED for code in params["code"].values())

    def _params(self, stamp: Path) -> dict[str, Any]:
        with suppress(PosvcError):
            return dict(read_versioned(stamp, "stamp", 1)["params"])
        return {}

    def _variant(self, made: Any) -> str:
        if getattr(made, "backbone", None) and made.backbone.weights_path:  # Their folder counted.
            return f"{made.name}-{settings_digest([made, self._dataset.backbone_files(made)], 8)}"
        return self._dataset.variant(made)

    def _is_retouched(self, video: Video) -> bool:
        return False


def old_keys(rule: str, given: Mapping[str, Any], producer: Mapping[str, Any]) -> dict[str, str]:
    """For a shard's job: each key under which that release may hold one of its videos or clips."""
    backbone, keys = getattr(given["made"], "backbone", None), dict[str, str]()
    kind = f"extract {backbone.type} {backbone.inputs}" if backbone else rule
    videos = given["videos"] if set(given["versions"].values()) == {"1"} else []
    for code in SHIPPED:
        key = digest([portable(_settings(rule, given)) | {"videos": None}, {kind: code}])
        for v in videos:
            if backbone:
                base = digest([key, producer])
                keys |= {digest([base, v.content, v.folder_fps, s]): s.clip for s in v.segments}
            else:
                keys[digest([key, producer, v.content, v.folder_fps, v.segments])] = v.id
    return keys


def _settings(rule: str, given: Mapping[str, Any]) -> dict[str, Any]:
    own = {"backbone_files": given["backbone_files"]} if rule == "extract" else {}
    return {SETTINGS_KEY[rule]: given["made"], **own}


def _misread(stamp: Path, shard: Result) -> bool:
    """Whether it took a video for bad that it only failed to read."""
    from posvc.store import hdf5

    kind = shard.files[0].name.partition("-")[0]
    file = shard.files[0].parent.with_name(stamp.parent.name) / f"{kind}-{stamp.stem}.h5"
    with suppress(PosvcError), hdf5.open_file(file) as opened:
        return any(fault in opened.attrs["failures"] for fault in READ_FAULTS)
    return False
