"""How a row differs from the papers' set-up, judged by what its model folder records.

The papers' set-up is the `paper` preset as packaged: nothing in a user's config can change it.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from posvc.files import to_json
from posvc.models.folder.history import read_history
from posvc.models.folder.recipe import read_recipe
from posvc.report.inputs import Run, TableJob
from posvc.report.stored import StreamRecord, read_search, read_streams
from posvc.settings.config import Config, DatasetSettings
from posvc.settings.experiments import Experiment, resolve_experiment, whole_definition
from posvc.settings.load import dataset_settings, load_config
from posvc.settings.parse import parse
from posvc.settings.training import TrainingSettings
from posvc.settings.video import FeatureRecipe


@dataclass(frozen=True)
class Benchmark:
    """One of the papers' datasets, and the clips in its splits."""

    title: str
    train: int
    val: int | None  # None where the papers name none, so that ours is cut from `train`
    test: int


BENCHMARKS = {
    "msvd": Benchmark("MSVD", 1200, 100, 670),
    "msrvtt": Benchmark("MSR-VTT", 6513, 497, 2990),
    "activitynet": Benchmark("ActivityNet Captions", 37417, None, 17505),
}
# By these, a user's copy of a backbone's weights is known to be the published file.
_CHECKSUMS = {
    "inception_resnet_v2": "sha256:dbea26b13a5f",
    "i3d_rgb": "git:73a4fd1d",
    "i3d_flow": "git:ef0e7c28",
    "c3d_fc6": "sha256:dcc47ddc",
    "c3d_conv5b": "sha256:dcc47ddc",
}
_SHOWN_KEYS = 2


def published_key(name: str, layout: str, test_clips: int) -> str:
    """Whose published figures belong to a dataset. Other data may borrow a benchmark's layout."""
    return layout if layout in BENCHMARKS and test_clips == BENCHMARKS[layout].test else name


def differences(job: TableJob, run: Run, clips: int) -> list[str]:
    """A phrase for each way in which `run`, measured on `clips` clips, is not the papers'."""
    return list(dict.fromkeys([*_data(job, run, clips), *_set_up(job, run)]))


def _set_up(job: TableJob, run: Run) -> list[str]:
    config = _packaged()
    if not run.trained:
        return ["a finished model folder" if run.models else "captions from a file"]
    if run.experiment not in config.experiment_definitions:
        return ["an experiment of your own"]
    dataset = _paper_dataset(job.quoted_dataset if job.quoted_dataset in BENCHMARKS else "msvd")
    paper = resolve_experiment(run.experiment, config, dataset)
    rows = (row for table in config.table_definitions.values() for row in table.rows.items())
    measured = {name for name, row in rows if row.published}
    if all(whole_definition(name, config).model != paper.family for name in measured):
        return ["a model whose settings neither paper gives"]
    return [
        *([] if run.experiment in measured else ["an experiment that posvc adds to the papers"]),
        *_streams(read_streams(run), paper.features),
        *_text(job, run, dataset),
        *_model(run, paper),
    ]


def backbone_names(run: Run) -> str:
    """The names that config gave, but never a packaged name for another network."""
    if not run.models:
        return "unknown"
    names = []
    for stream in read_streams(run):
        packaged = _packaged().backbones.get(stream.name)
        redefined = packaged and _network(packaged) != _network(stream.backbone)
        remarks = [f"redefined as {stream.network}"] if redefined else []
        remarks += ["random weights"] if stream.random else []
        names.append(f"{stream.name} ({', '.join(remarks)})" if remarks else stream.name)
    return " + ".join(names)


@cache
def _packaged() -> Config:
    return load_config({"preset": "paper"})


@cache
def _paper_dataset(name: str) -> DatasetSettings:
    return dataset_settings(name, _packaged())


def _data(job: TableJob, run: Run, clips: int) -> Iterator[str]:
    benchmark = BENCHMARKS.get(job.quoted_dataset)
    if benchmark is None:
        yield "another dataset"
        return
    for seen in (stage.get("clips") for model in run.trained[:1] for stage in read_history(model)):
        if seen is None:
            yield "no record of the clips trained on"
        elif benchmark.val is None:
            if (total := seen["train"] + seen["val"]) != benchmark.train:
                yield f"{total:,} training and validation clips instead of {benchmark.train:,}"
        elif (seen["train"], seen["val"]) != (benchmark.train, benchmark.val):
            yield (
                f"{seen['train']:,} training and {seen['val']:,} validation clips "
                f"instead of {benchmark.train:,} and {benchmark.val:,}"
            )
    if run.split != "test":
        yield f"the {run.split} split instead of the test split"
    elif job.settings.kind == "study":
        pairs = next(table.pairs for table in _packaged().table_definitions.values() if table.pairs)
        if clips != pairs:
            yield f"{clips:,} judged pairs instead of {pairs}"
    elif clips != benchmark.test:
        yield f"{clips:,} test clips instead of {benchmark.test:,}"


def _streams(ours: Sequence[StreamRecord], papers: Sequence[FeatureRecipe]) -> Iterator[str]:
    if len(ours) != len(papers):
        networks = " + ".join(stream.network for stream in ours)
        yield f"{networks} instead of {' + '.join(paper.name for paper in papers)}"
        return
    for stream, paper in zip(ours, papers, strict=True):
        if _network(stream.backbone) != _network(paper.backbone):
            yield f"the backbone {stream.network} instead of {paper.name}"
            continue
        if stream.random:
            yield f"random weights in {paper.name}"
        elif not _has_published_weights(stream, paper):
            yield f"weights in {paper.name} that are not known to be the published ones"
        # Hardware decides the precision and the flow's backend, and all give like features.
        ignored = ("name", "backbone", "precision", "flow.backend")
        yield from _changes(paper.name, stream.recipe, paper, ignored)


def _network(backbone: object) -> dict[str, Any]:
    return _flat(backbone, ("weights", "checksum"))


def _has_published_weights(stream: StreamRecord, paper: FeatureRecipe) -> bool:
    if not stream.backbone.get("weights"):  # then they were downloaded, and verified
        return "sha256:" in stream.weights
    known = _CHECKSUMS.get(paper.name)
    verified = f"{stream.weights} {stream.backbone.get('checksum')}".lower()
    return known is not None and known in verified


def _text(job: TableJob, run: Run, dataset: DatasetSettings) -> Iterator[str]:
    tagger, paper = job.text.tagger, dataset.text
    if tagger != paper.tagger:
        named = f"{tagger.type} ({tagger.model})" if tagger.model else tagger.type
        yield f"the tagger {named} instead of {paper.tagger.type}"
    ours = {"min_count": job.text.min_count, "max_words": read_recipe(run.models[0]).max_words}
    yield from _changes("text", ours, paper, ("tagger",))


def _model(run: Run, paper: Experiment) -> Iterator[str]:
    recipe = read_recipe(run.models[0])
    if recipe.own_family or recipe.settings["type"] != paper.family:
        yield f"the family {recipe.settings['type']} instead of {paper.family}"
    else:
        yield from _changes("model", parse(type(paper.model), recipe.settings), paper.model)
    if isinstance(recipe.provenance, dict) and "start_from" in recipe.provenance:
        yield "a start from a finished model"
    trained = {stage["stage"]: stage.get("training") for stage in read_history(run.models[0])}
    wanted = {stage.name: stage.training for stage in paper.stages}
    if list(trained) != list(wanted):
        yield f"the stages {' + '.join(trained)} instead of {' + '.join(wanted)}"
    if None in trained.values():
        yield "no record of each stage's training settings"
    else:
        trained = {stage: parse(TrainingSettings, each) for stage, each in trained.items()}
        yield from _changes("training", trained, wanted, tuple(trained.keys() ^ wanted.keys()))
    yield from _changes("search", read_search(run), paper.search)
    if len(run.models) != paper.members:
        yield f"an ensemble of {len(run.models)} instead of {paper.members}"


def _changes(what: str, ours: object, paper: object, ignored: Sequence[str] = ()) -> Iterator[str]:
    """One phrase, if any key differs. A shortened training is the change to name first."""
    used, wanted = _flat(ours, ignored), _flat(paper, ignored)
    keys = [key for key in {**wanted, **used} if used.get(key) != wanted.get(key)]
    keys.sort(key=lambda key: not key.endswith(("max_epochs", "size")))
    keys.sort(key=lambda key: not key.endswith("max_epochs"))
    shown = [
        f"{key} {used.get(key, 'unset')} instead of {wanted.get(key, 'unset')}" for key in keys
    ]
    if len(shown) > _SHOWN_KEYS + 1:
        shown[_SHOWN_KEYS:] = [f"and {len(shown) - _SHOWN_KEYS} more"]
    if shown:
        yield f"{what} settings ({', '.join(shown)})"


def _flat(settings: object, ignored: Sequence[str] = ()) -> dict[str, Any]:
    """Values by their dotted keys. One that is None counts as absent, as in an older file."""

    def leaves(value: object, key: str) -> Iterator[tuple[str, Any]]:
        if value is None or key in ignored:
            return
        if isinstance(value, Mapping):
            for name, inner in value.items():
                yield from leaves(inner, f"{key}.{name}" if key else name)
        else:
            yield key, value

    return dict(leaves(json.loads(to_json(settings)), ""))
