"""A model folder as input: what it brings along, and what it may not make us do."""

import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
import typer
from PIL import Image
from safetensors.torch import load_file, save_file

from posvc import Captioner, PosvcError
from posvc.backbones.load import load_backbone
from posvc.cli.caption import caption
from posvc.downloads.links import Download
from posvc.inference.captions import caption_split
from posvc.models.family import load_family
from posvc.settings.backbones import BackboneSettings
from posvc.settings.search import SearchSettings
from posvc.store.features import write_feature_set
from tests.inference.folders import TINY, Fetched, edit, make_folder, no_downloads, stream
from tests.models.example import example_config
from tests.training.toy import ASGN, GFN
from tests.video.films import cards, encode

URL = "https://weights.invalid/net.safetensors"
NET = """
from posvc.backbones.base import Backbone, Encoded
from posvc.backbones.preprocessing import Preprocessing

SMALL = Preprocessing(resize=2, crop=(2, 2), mean=(128, 128, 128), std=(64, 64, 64))

class Net(Backbone):
    def __init__(self, weights):
        super().__init__()
        self.gain = float(weights.read_text())

    def preprocess(self, frames):
        return SMALL.cut(frames)[0]

    def forward(self, batch):
        images = SMALL.scale(batch) * self.gain
        return Encoded.from_images(images.flatten(1), images)
"""


@pytest.fixture(autouse=True)
def empty_caches(tmp_path, monkeypatch):
    monkeypatch.setenv("POSVC_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    with no_downloads():
        yield


@pytest.fixture
def folder(tmp_path):
    return make_folder(tmp_path / "model")


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clips") / "clip.mp4"
    encode(path, cards(4))
    return path


def test_a_moved_folder_has_its_own_copies_of_local_files(tmp_path, monkeypatch, clip):
    monkeypatch.chdir(tmp_path)
    Path("net.py").write_text(NET)
    Path("net.pt").write_text("2")
    net = BackboneSettings("custom", model="net.py:Net", weights="net.pt", input="stills")
    streams = (stream(net, 12, load_backbone(net, "float32").weights_name),)
    make_folder(Path("here"), streams=streams, members=2, backbones={"net": net})
    moved = shutil.move("here", "elsewhere")
    for name in ("net.py", "net.pt"):
        Path(name).write_text("overwritten in place")

    with pytest.raises(PosvcError, match="--trust-code"):
        Captioner.load(moved)
    assert 1 <= len(Captioner.load(moved, trust_code=True).caption(clip).caption.split()) <= 4


@pytest.mark.parametrize("settings", [GFN, replace(GFN, guidance="control"), ASGN])
def test_sound_folders_pass_the_checks(tmp_path, clip, settings):
    captioner = Captioner.load(make_folder(tmp_path / "model", settings, (stream(), stream())))
    assert captioner.caption(clip).caption


STREAM = ("streams", 0)
FEATURES = (*STREAM, "recipe")
BACKBONE = (*FEATURES, "backbone")


@pytest.mark.parametrize(
    ("file", "keys", "value", "message"),
    [
        ("captioner", ["members"], 10**9, "less than or equal to 100"),
        ("captioner", ["members"], 0, "greater than or equal to 1"),
        ("captioner", ["members"], 2, "member-0 is not a model folder"),
        ("captioner", ["search", "beam"], 10**9, "search.beam"),
        ("captioner", ["search", "max_words"], 10**9, "search.max_words"),
        ("recipe", ["settings", "hidden_size"], 10**6, "do not fit"),
        ("recipe", ["settings", "hidden_size"], 10**30, "settings.hidden_size"),
        ("recipe", ["settings", "type"], "os", "names the model family 'os'"),
        ("recipe", ["own_family"], True, "family.py"),
        ("recipe", ["streams"], [], "0 streams"),
        ("recipe", [*STREAM, "width"], 10**6, "do not fit"),
        ("recipe", [*STREAM, "producer"], {}, "streams.0.producer.weights' is missing"),
        ("recipe", [*STREAM, "producer", "precision"], "int4", "producer.precision"),
        ("recipe", [*FEATURES, "name"], "../../elsewhere", "is not the name of a backbone"),
        ("recipe", [*FEATURES, "steps"], 10**5, "steps is past the limit"),
        ("recipe", [*FEATURES, "grid"], 10**5, "grid is past the limit"),
        ("recipe", [*FEATURES, "frames"], None, "not those that its backbone reads"),
        ("recipe", [*FEATURES, "frames", "count"], 10**5, "not those that its backbone reads"),
        ("recipe", [*BACKBONE, "weights"], __file__, "net/test_captioner.py is missing"),
        ("recipe", [*BACKBONE, "weights"], "~no-such-user/w.pt", "net/w.pt is missing"),
        ("vocabulary", ["words"], "abcdefghijk", "vocabulary.json is damaged"),
        ("vocabulary", ["words", 5], "\x1b[2J", "control character"),
        ("vocabulary", ["words"], ["a"] * 50, "do not fit"),
        ("vocabulary", ["tag_counts", "cat"], {"CAT": 1}, "'CAT' is not a tag"),
        ("vocabulary", ["templates", 0], ["ART NOWN", 1], "'NOWN' is not a tag"),
    ],
)
def test_a_fault_is_named(folder, file, keys, value, message):
    edit(folder / f"{file}.json", keys, value)
    with pytest.raises(PosvcError, match=re.escape(message)):
        Captioner.load(folder)


@pytest.mark.parametrize("name", ["captioner.json", "recipe.json", "vocabulary.json"])
def test_a_file_that_is_too_deep_or_too_large_is_refused(folder, name):
    (folder / name).write_text("[" * 10**5)
    with pytest.raises(PosvcError, match=name):
        Captioner.load(folder)
    os.truncate(folder / name, 65 * 2**20)
    with pytest.raises(PosvcError, match="limit of 64 MB"):
        Captioner.load(folder)


@pytest.mark.parametrize("name", ["recipe.json", "vocabulary.json", "model.safetensors"])
def test_a_pipe_is_not_waited_for(folder, name):
    (folder / name).unlink()
    os.mkfifo(folder / name)
    with pytest.raises(PosvcError, match=name):
        Captioner.load(folder)


@pytest.mark.parametrize(
    ("name", "value"), [("description.output.bias", torch.nan), ("encoder.join.bins", 10**6)]
)
def test_weights_that_cannot_write_a_word_are_refused(tmp_path, name, value):
    folder = make_folder(tmp_path / "model", replace(GFN, fusion="mcb"), (stream(), stream()))
    weights = load_file(folder / "model.safetensors")
    save_file(weights | {name: torch.full_like(weights[name], value)}, folder / "new")
    (folder / "new").replace(folder / "model.safetensors")
    with pytest.raises(PosvcError, match=r"model\.safetensors is damaged"):
        Captioner.load(folder)


def test_a_folders_consensus_search_captions_a_video_as_the_workflow_does(tmp_path, clip):
    folder, search = make_folder(tmp_path / "model"), SearchSettings(2, 4, "consensus", 9)
    by_beam = Captioner.load(folder).caption(clip).caption
    edit(folder / "captioner.json", ["search"], vars(search))
    captioner = Captioner.load(folder)
    vectors = captioner.features(clip).arrays[0]
    sequences = {"other": -vectors[[0, 1, 0]], "clip": vectors}
    maps = {name: each[0, :, None, None] for name, each in sequences.items()}
    write_feature_set(tmp_path / "features", sequences, maps, stream().recipe, stream().producer)
    indexes, output = [tmp_path / "features" / "index.json"], tmp_path / "captions.json"
    caption_split([folder], list(sequences), indexes, "test", search, output)
    assert (
        json.loads(output.read_text())[1]["caption"] == captioner.caption(clip).caption != by_beam
    )


def test_a_backbone_of_another_width_is_named(tmp_path, clip):
    captioner = Captioner.load(make_folder(tmp_path / "model", streams=(stream(width=7),)))
    with pytest.raises(PosvcError, match="gives 96 channels, not 7"):
        captioner.caption(clip)


@pytest.mark.parametrize(
    ("backbone", "source"),
    [
        (BackboneSettings("timm", model="resnet18.a1_in1k", weights=URL), URL),
        (BackboneSettings("timm", model="resnet34.a1_in1k"), "resnet34.a1_in1k"),
        (BackboneSettings("transformers", model="someone/net", weights="random"), "someone/net"),
    ],
)
def test_a_download_of_the_folders_choosing_needs_consent(tmp_path, backbone, source):
    folder = make_folder(tmp_path / "model", streams=(stream(backbone),))
    with pytest.raises(PosvcError, match=f"{re.escape(source)}.*--allow-download"):
        Captioner.load(folder)
    with pytest.raises(Fetched):
        Captioner.load(folder, allow_download=True)


def test_a_shipped_backbone_needs_no_consent_but_waits_for_the_others(tmp_path):
    shipped = stream(BackboneSettings("timm", model="resnet18.a1_in1k"))
    with pytest.raises(Fetched):
        Captioner.load(make_folder(tmp_path / "one", streams=(shipped,)))
    both = (shipped, stream(replace(TINY, weights=URL)))
    with pytest.raises(PosvcError, match="--allow-download"):
        Captioner.load(make_folder(tmp_path / "two", streams=both))


def test_weights_in_the_cache_need_no_consent(tmp_path, clip):
    import timm

    Download(URL).path.parent.mkdir(parents=True)
    save_file(timm.create_model(TINY.model).state_dict(), Download(URL).path)
    cached = replace(TINY, weights=URL)
    streams = (stream(cached, weights=load_backbone(cached, "float32").weights_name),)
    assert Captioner.load(make_folder(tmp_path / "model", streams=streams)).caption(clip).caption


def caption_lines(capsys, *arguments):
    app = typer.Typer()
    app.command()(caption)
    assert app([*map(str, arguments), "--json"], standalone_mode=False) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_a_folder_of_numbered_frames_is_one_video(folder, tmp_path, clip, capsys):
    frames = tmp_path / "videos" / "frames"
    frames.mkdir(parents=True)
    for number, picture in enumerate(cards(12)):
        Image.fromarray(picture).save(frames / f"img_{number}.png")
    file = Path(shutil.copy(clip, frames.parent))

    for given, expected in (frames, [frames]), (frames.parent, [file, frames]):
        lines = caption_lines(capsys, given, "--model", folder)
        assert [Path(line["video"]) for line in lines] == expected
    with pytest.raises(PosvcError, match="must be above 0"):
        caption_lines(capsys, frames, "--model", folder, "--folder-fps", 0)
    with pytest.raises(PosvcError, match="longer than the limit"):  # 12 frames, an hour apart
        Captioner.load(folder).captions(frames, folder_fps=1 / 3600)


def test_a_users_family_captions_and_explains_from_its_folder(tmp_path, clip, capsys):
    (file,) = example_config(tmp_path)["families"].values()
    settings = load_family(file).read_settings({"type": "mean-pool"})
    folder = make_folder(tmp_path / "model", settings, members=2, file=file)
    Path(file).unlink()
    with pytest.raises(PosvcError, match="--trust-code"):
        caption_lines(capsys, clip, "--model", folder)
    page = tmp_path / "out.html"
    (line,) = caption_lines(capsys, clip, "--model", folder, "--trust-code", "--explain", page)
    assert line["pos"] == ""
    assert line["caption"].split()[0] in page.read_text()
