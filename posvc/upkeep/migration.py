"""Finding today's results among those of release 0.2, which had fixed names and a stamp each.

Nothing of that release is changed or removed. Its files get a second name, by the rule `adopt`.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

from posvc.datasets.feature_files import open_features
from posvc.datasets.feature_shapes import layout_of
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
# For these it took a video for bad, though it had only failed to read it.
READ_FAULTS = ("Input/output error", "Permission denied", "Stale file", "is missing, or is not a")


class OldResults:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._content = dataset, dataset.digests.content
        self._stamps, self._stamp_of = dataset.folder / ".stamps", cache(self._find_stamp)

    def files_of(self, result: Result) -> list[Path]:
        """Its files under their old names, if today's settings and data would have given them."""
        same_code = set(result.versions.values()) == {"1"} or not self._dataset.versions.tracked
        if not (self._stamps.exists() and same_code and (stamp := self._stamp_of(result))):
            return []
        files = _old_names(result, stamp)
        sizes = sorted(file.stat().st_size for file in files if file.exists())
        return files if sizes == sorted(_read(stamp)["sizes"].values()) else []

    def _find_stamp(self, result: Result) -> Path | None:
        """Of the job that made this very result."""
        dataset, given, rule = self._dataset, result.arguments, result.rule
        stamp, settings = self._stamps / f"{rule}.json", given  # as for the vocabulary
        if rule.startswith("train_"):
            stamps = self._stamps.glob(f"{rule}/*/seed-{result.wildcards['seed']}.json")
            return next((stamp for stamp in stamps if self._trained(stamp, result)), None)
        if rule in SETTINGS_KEY:
            stamp = self._stamps / rule / self._variant(given["made"]) / f"{given['slot']}.json"
            videos, drawn = given["videos"], _read(self._stamps / "render_demo.json").get("params")
            if dataset.is_demo and drawn:
                recipe = digest([dataset.settings.clips, drawn["code"]])
                videos = [replace(video, content=recipe) for video in videos]
            settings = _settings(rule, given) | {"videos": footage_digest(videos)}
            return stamp if self._has(stamp, settings) and self._is_sound(result, stamp) else None
        if rule == "index_features":
            stamp = self._stamps / rule / f"{self._variant(given['recipe'])}.json"
            return stamp if self._follows(stamp, result) else None
        if rule == "corpus":
            rows = {
                s: [(c.id, c.video, c.start, c.end, c.captions) for c in dataset.clips(s)]
                for s in ("train", "val")
            }
            settings = {"captions": {split: digest(clips) for split, clips in rows.items()}}
        elif rule == "tag":
            tagger = given["tagger"]
            settings = {
                "tagger": [
                    tagger.type,
                    self._content(tagger.local_path) if tagger.local_path else tagger.model,
                ]
            }
        return stamp if self._has(stamp, settings) and self._follows(stamp, result) else None

    def _trained(self, stamp: Path, run: Result) -> bool:
        """The old name of a run was a digest of its settings, its features and its start."""
        given, folder = run.arguments, _old_names(run, stamp)[0].parent
        features = [
            self._variant(n.arguments["recipe"]) for n in run.needs if n.rule == "index_features"
        ]
        start = given["start_from"] and self._content(given["start_from"])
        if run.needs[-1].rule.startswith("train_"):
            start = (self._stamp_of(run.needs[-1]) or stamp).parent.name
        # Where all files have one date, the words that a run counted tell its captions.
        words = {
            self._content(each / VOCABULARY) for each in (folder, self._dataset.folder / "text")
        }
        with suppress(PosvcError, KeyError):
            params, own = _read(stamp)["params"], family_file(given["family"])
            model, training = (params["settings"]["recipe"][key] for key in ("model", "training"))
            return (
                stamp.parent.name.endswith(settings_digest([[model, training, features], start], 8))
                and asdict(load_family(given["family"]).read_settings(model)) == given["model"]
                and parse(type(given["training"]), training) == given["training"]
                and params["settings"]["max_words"] == given["max_words"]
                and (
                    self._content(own) == self._content(folder / FAMILY_FILE)
                    if own
                    else self._has(stamp, params["settings"])
                )
                and self._follows(stamp, run, or_same_date=given["start_from"] or len(words) == 1)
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
        params = _read(stamp).get("params", {})
        shipped = set(params.get("code", {}).values()) <= set(SHIPPED)
        return params.get("settings") == portable(settings) and (
            shipped or not self._dataset.versions.tracked
        )

    def _variant(self, made: Any) -> str:
        if getattr(made, "backbone", None) and made.backbone.weights_path:  # Their folder counted.
            files = self._dataset.backbone_files(made).values()
            return f"{made.name}-{settings_digest([made, files], 8)}"
        return self._dataset.variant(made)

    def _is_sound(self, shard: Result, stamp: Path) -> bool:
        """Whether that release read all of its videos, or imported features, as we now do."""
        from posvc.store import hdf5

        made, videos = shard.arguments["made"], shard.arguments["videos"]
        with suppress(PosvcError), hdf5.open_file(_old_names(shard, stamp)[0]) as file:
            if any(fault in file.attrs["failures"] for fault in READ_FAULTS):
                return False
        if saved := getattr(made, "backbone", None) and made.backbone.path:
            with suppress(ValueError, PosvcError), open_features(saved) as features:
                return not layout_of(
                    features.outline(videos[0].segments[0].clip), None, ""
                ).channels_last
        read = (video.path for video in videos if video.content and not self._dataset.is_demo)
        return not any(self._dataset.digests.cached(_is_retouched, path) for path in read)


def old_keys(rule: str, given: Mapping[str, Any], producer: Mapping[str, Any]) -> dict[str, str]:
    """For a shard's job: each key under which that release may hold one of its videos or clips."""
    backbone, keys = getattr(given["made"], "backbone", None), dict[str, str]()
    kind = f"extract {backbone.type} {backbone.inputs}" if backbone else rule
    videos = given["videos"] if set(given["versions"].values()) == {"1"} else []
    videos = [video for video in videos if video.content and not _is_retouched(video.path)]
    for code in SHIPPED:
        key = digest([portable(_settings(rule, given)) | {"videos": None}, {kind: code}])
        for v in videos:
            if backbone:
                base = digest([key, producer])
                keys |= {digest([base, v.content, v.folder_fps, s]): s.clip for s in v.segments}
            else:
                keys[digest([key, producer, v.content, v.folder_fps, v.segments])] = v.id
    return keys


def _old_names(result: Result, stamp: Path) -> list[Path]:
    folder, name = result.files[0].parent, stamp.parent.name
    if result.rule in SETTINGS_KEY:
        kinds = (file.name.partition("-")[0] for file in result.files)
        return [folder.with_name(name) / f"{kind}-{stamp.stem}.h5" for kind in kinds]
    if result.rule == "tag":
        return [folder / "tagged.json"]
    return [folder.parents[1] / name / folder.name / file.name for file in result.files]


def _settings(rule: str, given: Mapping[str, Any]) -> dict[str, Any]:
    own = {"backbone_files": given["planned"].values()} if rule == "extract" else {}
    return {SETTINGS_KEY[rule]: given["made"], **own}


def _read(stamp: Path) -> dict[str, Any]:
    with suppress(PosvcError):
        return read_versioned(stamp, "stamp", 1)
    return {}


def _is_retouched(path: Path) -> bool:
    from posvc.video.probe import is_retouched  # It imports PyAV.

    return is_retouched(path)
