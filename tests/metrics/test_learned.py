"""BERTScore against its authors' package, and FrameScore against the networks' own logits."""

import csv
import json
import shutil
import string

import numpy as np
import pytest
import torch
import transformers as hf
from PIL import Image
from typer.testing import CliRunner

from posvc.cli import app
from posvc.datasets.clips import Clip, Segment, Video
from posvc.datasets.corpus import write_corpus
from posvc.errors import PosvcError
from posvc.metrics.bert_score import bert_scores
from posvc.metrics.checkpoints import fetch_checkpoint
from posvc.metrics.frame_score import FrameScorer, embed_split
from posvc.metrics.scores import read_scores
from posvc.metrics.scoring import score_file
from posvc.settings.learned import BertScore, FrameScore
from posvc.settings.tables import CustomMetric
from tests.backbones.tiny_transformers import TEXT, save_tiny
from tests.workflow.project import Project, own_dataset

CAPTIONS = ["a dog runs", "The cat sleeps on a mat", "x"]
REFERENCES = [["a dog is running", "dogs"], ["a cat", "cat on mat", "a cat"], ["rain falls"]]
LETTERS = [*string.ascii_lowercase, *(f"##{letter}" for letter in string.ascii_lowercase)]
PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *LETTERS]


def save_tokenizer(folder):
    vocabulary = {piece: number for number, piece in enumerate(PIECES)}
    tokenizer = hf.BertTokenizer(vocabulary, model_max_length=32)
    tokenizer.save_pretrained(folder)
    return tokenizer


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    torch.manual_seed(0)
    sizes = TEXT | {"num_hidden_layers": 3, "vocab_size": len(PIECES), "initializer_range": 0.3}
    hf.BertModel(hf.BertConfig(**sizes)).save_pretrained(folder)
    save_tokenizer(folder)
    return folder


def paired_encoder(kind, folder):
    text = TEXT | {"vocab_size": len(PIECES), "max_position_embeddings": 32, "eos_token_id": 3}
    model, images = save_tiny(kind, folder, text_config=text)
    return model, images, save_tokenizer(folder)


@pytest.fixture
def frames(tmp_path):
    """A video of four frames, one a second."""
    pictures = np.random.default_rng(0).integers(0, 255, (4, 40, 48, 3), dtype=np.uint8)
    (tmp_path / "video").mkdir()
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(tmp_path / f"video/{number}.png")
    segments = Segment("a", 0, 2), Segment("b", 2, 4), Segment("late", 9, 10)
    return list(map(Image.fromarray, pictures)), Video("v", tmp_path / "video", segments, 1.0)


def test_bertscore_equals_its_authors_package(bert):
    import bert_score

    theirs = bert_score.score(CAPTIONS, REFERENCES, model_type=str(bert), num_layers=2)[2]
    ours = bert_scores(BertScore(str(bert), 2), [*CAPTIONS, " "], [*REFERENCES, ["a"]])
    assert ours == pytest.approx([*theirs.tolist(), 0], abs=1e-5)
    assert np.ptp(ours[:3]) > 0.05


@pytest.mark.parametrize("kind", ["clip", "siglip"])
def test_framescore_is_the_networks_own_cosine_over_the_clips_frames(kind, frames, tmp_path):
    model, images, tokenizer = paired_encoder(kind, tmp_path / "model")
    pictures, video = frames
    tokens = tokenizer(CAPTIONS[:2], padding="max_length", return_tensors="pt").input_ids
    logits = model(tokens, **images(pictures, return_tensors="pt")).logits_per_text
    cosines = (logits - getattr(model, "logit_bias", 0)) / model.logit_scale.exp()
    expected = [float(cosines[0, :2].mean()), float(cosines[1, 2:].mean())]

    scorer = FrameScorer(FrameScore(str(tmp_path / "model"), 2))
    seen = scorer.embed_clips([video, Video("gone", None, (Segment("gone"),))])
    found = scorer.score(CAPTIONS[:2], [seen.of("a"), seen.of("b")])
    assert found == pytest.approx(expected, abs=1e-5)
    for clip, reason in ("late", "starts after the end"), ("gone", "is missing"):
        with pytest.raises(PosvcError, match=f"frames of the clip '{clip}'.*{reason}"):
            seen.of(clip)


def test_a_checkpoint_that_does_not_suit_is_refused(bert, tmp_path):
    bare = shutil.copytree(bert, tmp_path / "bare", ignore=shutil.ignore_patterns("tok*", "voc*"))
    for metric, message in [
        (BertScore(str(bert), 17), "has 3 layers"),
        (BertScore(str(bare), 2), "has no tokenizer.json"),
        (BertScore("./absent", 2), "There is no folder"),
        (FrameScore(str(bert), 8), "is not CLIP or SigLIP"),
    ]:
        with pytest.raises(PosvcError, match=message):
            fetch_checkpoint(metric)


@pytest.mark.slow
def test_a_split_is_scored_by_all_that_was_asked_for(java, bert, frames, tmp_path, save_results):
    paired_encoder("clip", tmp_path / "model")
    learned = BertScore(str(bert), 2), FrameScore(str(tmp_path / "model"), 2)
    _, video = frames
    clips = [Clip(s.clip, "v", "test", ("a dog runs",), s.start, s.end) for s in video.segments]
    write_corpus(tmp_path / "corpus.json", clips)
    embed_split(learned[1], [video], tmp_path / "seen.npz", 1)
    (tmp_path / "mine.py").write_text(
        "def f(said, written, clips):\n"
        "    return [c.end + len(c.id) / 10 + c.video.is_dir() / 100 for c in clips]"
    )
    score_file(
        save_results([("b", "a cat"), ("a", "a dog runs")]),
        tmp_path / "corpus.json",
        tmp_path / "scores.json",
        [CustomMetric("Mine", tmp_path / "mine.py", "f")],
        out_of=5,
        videos={"v": video.path},
        learned=learned,
        clip_vectors=tmp_path / "seen.npz",
    )
    scores, scorer = read_scores(tmp_path / "scores.json"), FrameScorer(learned[1])
    assert scores.per_clip["Mine"] == pytest.approx([2.11, 4.11])
    assert scores.per_clip["BERTScore"][0] == pytest.approx(1, abs=1e-5)
    direct = scorer.score(["a cat"], [scorer.embed_clips([video]).of("b")])
    assert scores.per_clip["FrameScore"][1:] == pytest.approx(direct, abs=1e-5)
    assert "Novel_captions" not in scores.corpus, "there are no training captions"
    assert json.loads((tmp_path / "scores.json").read_text())["out_of"] == 5


def test_the_command_scores_each_segment_by_its_own_frames(java, bert, frames, tmp_path):
    paired_encoder("clip", tmp_path / "model")
    rows = "video,start,end,split,caption\nvideo,0,0.08,test,a dog\nvideo,0.08,0.16,test,a cat\n"
    (tmp_path / "said.csv").write_text(rows)
    (tmp_path / "truth.csv").write_text(f"{rows}other,0,1,train,A cat.\n")

    def run(*options):
        files = tmp_path / "said.csv", tmp_path / "truth.csv"
        return CliRunner().invoke(app, list(map(str, ["score", *files, "--json", *options])))

    options = ["--metrics", "bertscore,FrameScore", "--framescore-model", tmp_path / "model"]
    options += ["--bertscore-model", bert, "--bertscore-layer", 2]
    scores = json.loads(run(*options, "--videos", tmp_path).stdout)
    scorer = FrameScorer(FrameScore(str(tmp_path / "model"), 8))
    seen = scorer.embed_clips([frames[1]])  # the same frames, at 1 a second in place of 25
    direct = scorer.score(["a dog", "a cat"], [seen.of("a"), seen.of("b")]).mean()
    found = [scores[name] for name in ("BERTScore", "FrameScore", "Novel_captions")]
    assert found == pytest.approx([1, direct, 0.5], abs=1e-5)

    assert "--videos go together" in str(run(*options).exception)
    assert "lacks 1 of the 1 videos" in str(run(*options, "--videos", bert).exception)
    assert "Did you mean 'BERTScore'" in str(run("--metrics", "BERTScor").exception)
    assert "Add --metrics BERTScore" in str(run("--bertscore-layer", 2).exception)


@pytest.mark.slow
def test_the_workflow_scores_what_config_asks_for(java, bert, frames, tmp_path):
    paired_encoder("clip", tmp_path / "model")
    models = {
        "BERTScore": {"model": str(bert), "layer": 2},
        "FrameScore": {"model": "model", "frames": 2},
    }
    config = own_dataset(
        videos=".",
        folder_fps=1,
        only_present=True,
        learned_metrics=list(models),
        metric_models=models,
    )
    theirs = {
        "experiments": "theirs",
        "experiment_definitions": {"theirs": {"predictions": "p.txt"}},
    }
    project = Project(tmp_path, config | theirs)
    rows = "video,start,end,split,caption\nvideo,3,4,train,a cat\ngone,0,1,test,rain\n"
    rows += "video,0,1,test,a dog runs\nvideo,1,3,test,a cat sleeps\n"
    (tmp_path / "captions.csv").write_text(rows)
    (tmp_path / "p.txt").write_text("video_0_1\ta dog runs\nvideo_1_3\ta cat\n")

    assert "2 of 3" in project.run("scores", "tables")
    (row,) = project.scores("mine")
    assert (row["clips"], row["out_of"], row["Novel_captions"]) == ("2", "3", "50.0")
    with (project.results("mine") / "predictions.csv").open() as file:
        a, b = csv.DictReader(file)
    assert (a["caption"], a["BERTScore"]) == ("a dog runs", "100.0")
    mean = (float(a["FrameScore"]) + float(b["FrameScore"])) / 2
    assert float(row["FrameScore"]) == pytest.approx(mean, abs=0.011)
    assert (
        "BERTScore | FrameScore" in (project.results("mine") / "tables/comparison.md").read_text()
    )

    (tmp_path / "captions.csv").write_text(rows.replace("sleeps", "naps"))
    again = project.pending("scores").keys() - {"select", "scores"}
    assert again == {"references", "score", "scoreboard"}
