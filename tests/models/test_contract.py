"""What every family promises, the example of docs/extending.md included."""

import json
import subprocess
import sys
from dataclasses import asdict, dataclass, replace

import numpy as np
import pytest
import torch

from posvc.files import to_json
from posvc.inference.captions import caption_split
from posvc.inference.stored import read_traces
from posvc.inference.traces import trace_clips
from posvc.models.batch import Captions
from posvc.models.family import Family, ModelSettings, load_family
from posvc.models.features import FeatureStreams
from posvc.models.folder.trained import read_weights
from posvc.models.interface import SyntaxModel, TrainingClips
from posvc.settings.families import BUILT_IN
from posvc.settings.load import load_config, load_studies
from posvc.settings.search import SearchSettings
from posvc.settings.training import ScheduledSampling
from posvc.text.tagged import read_tagged
from posvc.text.vocabulary import Vocabulary
from posvc.training.checkpoint import Checkpoint
from posvc.training.examples import Examples, captions_of
from posvc.training.loop import Trainer
from tests.models.example import example_config
from tests.training.toy import ASGN, GFN, SA_LSTM, TRANSFORMER, Killed, kill_at, make_toy, scores_of

TINY = {
    "gfn": asdict(GFN),
    "asgn": asdict(ASGN),
    "sa-lstm": asdict(SA_LSTM),
    "transformer": asdict(TRANSFORMER),
    "mean-pool": {"hidden_size": 24, "dropout": 0.1},
}
CLIPS = ["cat-eating-0", "dog-running-1"]  # of 2 and 3 steps
SEARCH = SearchSettings(beam=3, max_words=8)


@dataclass
class Case:
    code: str
    family: Family
    settings: ModelSettings
    stages: list[str]


@pytest.fixture(scope="module", autouse=True)
def on_the_cpu():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("torch.cuda.is_available", lambda: False)
        yield


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return make_toy(tmp_path_factory.mktemp("toy"))


# A pretrained family reads only its own backbone, and retrieval learns nothing. Both have such
# tests of their own.
UNTRAINED = [name for name, code in BUILT_IN.items() if not load_family(code).pretrained_with]
UNTRAINED.remove("retrieval")


@pytest.fixture(scope="module", params=[*UNTRAINED, "mean-pool"])
def case(request, tmp_path_factory):
    """The family's main experiment with SCST, as config resolves it."""
    name, config = request.param, example_config(tmp_path_factory.mktemp("family"))
    config |= {"experiments": f"{name}-rl", "datasets": {"demo": {name: TINY[name]}}}
    (study,) = load_studies(load_config(config))
    (experiment,) = study.experiments.values()
    code, stages = experiment.family_code, [stage.name for stage in experiment.stages]
    return Case(code, load_family(code), experiment.model, stages)


@pytest.fixture
def parts(case, toy):
    """An untrained model in evaluation mode, two videos, and their captions."""
    torch.manual_seed(0)
    vocabulary = Vocabulary.load(toy.folder / "vocabulary.json")
    model = case.family.build(case.settings, (6, 9), len(vocabulary)).eval()
    tagged, features = read_tagged(toy.tagged), FeatureStreams(toy.features, case.family.reads)
    model.study(
        TrainingClips(iter([features.videos([*tagged])]), [*tagged.values()], vocabulary, [])
    )
    examples = Examples.encode({clip: tagged[clip] for clip in CLIPS}, vocabulary, model, 8)
    (groups,) = examples.in_order(100)
    return model, features, captions_of(groups)


@pytest.fixture(scope="module")
def trained(case, toy, tmp_path_factory):
    """By stage, its folder."""
    folder, runs, start = tmp_path_factory.mktemp("runs"), {}, None
    changes = {
        "pos": {},
        "xe": {"max_epochs": 14, "validate_every": 49},
        "scst": {"max_epochs": 1, "learning_rate": 1e-3},
    }
    for stage in case.stages:
        start = runs[stage] = toy.train(
            folder / stage, case.settings, stage, start, code=case.code, **changes[stage]
        )
    return runs


def test_its_settings_come_back_from_json(case):
    assert case.family.read_settings(json.loads(to_json(case.settings))) == case.settings


def test_its_model_can_do_what_its_settings_say(case, parts):
    model, _, _ = parts
    assert case.settings.takes_syntax == (isinstance(model, SyntaxModel) and model.takes_syntax)
    assert ("pos" in case.stages) == bool(model.pos_modules())
    assert "pos" in case.stages or not case.settings.has_tag_table


def test_search_sees_the_probabilities_that_training_does(parts):
    model, features, captions = parts
    videos = features.videos(CLIPS)
    decoder = model.decoder(videos)
    decoder.select(captions.video)
    stepwise = torch.cat([decoder.step(words) for words in captions.previous.split(1, 1)], 1)
    taught = model.word_logits(videos, replace(captions, tags=None)).log_softmax(-1)
    torch.testing.assert_close(stepwise[captions.mask], taught, atol=1e-5, rtol=1e-5)


def test_a_caption_depends_on_its_own_clip_and_not_on_its_batch(parts):
    model, features, _ = parts
    caption = Captions.of([0], [[4, 5, 6]])
    alone, batched, other = (
        model.word_logits(features.videos(clips), caption)
        for clips in (CLIPS[:1], CLIPS, CLIPS[1:])
    )
    torch.testing.assert_close(alone, batched, atol=1e-5, rtol=1e-5)
    assert not torch.allclose(alone, other, atol=1e-5)


def test_it_learns_and_captions_alone_and_in_an_ensemble(toy, trained, tmp_path):
    assert scores_of(trained["scst"])[0] == max(scores_of(trained["xe"]))
    for members in [trained["scst"]], [trained["xe"], trained["scst"]]:
        caption_split(members, toy.test_clips, toy.features, "test", SEARCH, tmp_path / "said.json")
        results = json.loads((tmp_path / "said.json").read_text())
        assert len(results) == 9
        for result in results:
            assert set(result["image_id"].split("-")[:2]) <= set(result["caption"].split())


def test_its_trace_has_the_signals_that_it_declares(case, toy, trained, tmp_path):
    trace_clips(trained["xe"], toy.features, CLIPS[1:], SEARCH, tmp_path / "traces.json")
    (trace,) = read_traces(tmp_path / "traces.json").values()
    columns = {"word": (), "tags": (len(trace["tag_names"]),), "steps": (3,), "regions": (4,)}
    assert trace["signals"] == [asdict(signal) for signal in case.family.signals]
    for signal in case.family.signals:
        assert np.shape(trace[signal.name]) == (len(trace["words"]), *columns[signal.over])


def test_a_killed_run_resumes_to_the_same_weights(case, toy, trained, tmp_path, monkeypatch):
    def train(name):
        sampling = ScheduledSampling(0, 1, 0.3, 1.0)
        options = {"code": case.code, "scheduled_sampling": sampling, "batch_size": 90}
        return toy.train(tmp_path / name, case.settings, "xe", trained.get("pos"), **options)

    unbroken = read_weights(train("unbroken"))
    monkeypatch.setattr(Checkpoint, "due", True)
    with pytest.raises(Killed), kill_at(Trainer, "step", call=4):
        train("killed")
    with kill_at(Trainer, "step", call=4):  # A run from the start would get this far.
        torch.testing.assert_close(read_weights(train("killed")), unbroken, atol=0, rtol=0)


def test_planning_with_every_family_imports_no_torch(tmp_path):
    script = (
        "import json, sys; from posvc.settings.load import load_config, load_studies\n"
        "load_studies(load_config(json.loads(sys.argv[1]))); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, json.dumps(example_config(tmp_path))]
    modules = set(subprocess.check_output(command, text=True).split())
    assert set(BUILT_IN.values()) <= modules
    assert "torch" not in modules
