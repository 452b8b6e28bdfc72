"""A report of MSR-VTT's test split: its real references and footage, and 20 made-up experiments.

Their captions are garbled references, which vary more and so take more room than a model's.
CIDEr is real, and the other scores are noise around it.
"""

import json
import random
from dataclasses import replace

import numpy as np

from posvc.datasets.clips import Segment, Video
from posvc.datasets.corpus import write_corpus
from posvc.datasets.msrvtt import read_msrvtt
from posvc.files import write_text, write_versioned
from posvc.metrics.cider import CiderD
from posvc.metrics.scores import Scores, write_scores
from posvc.report.gallery import make_gallery
from posvc.report.inputs import PreviewJob, ReportJob, Run, gallery_clips
from posvc.report.previews import make_previews
from posvc.settings.tables import DISTINCT, LENGTH, MAIN_METRICS, NOVEL, UNSUPPORTED, WORDS_USED
from posvc.text.tagsets import WORD_TAGS
from tests.report.pages import ASGN_TRACE
from tests.report.results import Results

EXPERIMENTS = (
    "gfn,asgn,gfn-rl,gfn-control,gfn-c3d-m,gfn-i3d-m,gfn-ir-c3d,gfn-ir-i3d,encdec-cg,encdec-f,"
    "encdec-mcb,encdec-mlb,encdec-add,asgn-rl,asgn-plain,asgn-l,asgn-la,asgn-tag-sentinel,sa-lstm,"
    "sa-lstm-rl"
)
GALLERY = 12


def real_size_job(data, folder):
    everything = read_msrvtt(data / "annotations" / "msrvtt").clips
    splits = {name: [c for c in everything if c.split == name] for name in ("train", "val", "test")}
    results = Results(folder, config={"experiments": EXPERIMENTS})
    write_corpus(results.corpus, splits["test"])
    others = [clip.captions[0] for clip in splits["train"]]
    runs = {"val": [], "test": []}
    for split, made in runs.items():
        clips = splits[split]
        cider = CiderD({clip.id: [text.split() for text in clip.captions] for clip in clips})
        for place, name in enumerate(EXPERIMENTS.split(",")):
            chance = random.Random(name + split)
            said = [_caption(clip, others, 0.8 - place / 80, chance) for clip in clips]
            models = results.run(name).models if split == "val" else runs["val"][place].models
            made.append(_stored(folder, Run(name, 0, split, models), clips, said, cider))
    floor = Run("constant sentence", 0, "test", ())
    floor = _stored(folder, floor, clips, ["a man is talking"] * len(clips), cider)

    # The sample holds 900 of these clips. Some also stand in for those of the gallery.
    files = {path.stem: path for path in sorted((data / "msrvtt-900" / "videos").iterdir())}
    shown = [clip.id for clip in gallery_clips(clips, GALLERY)]
    files = dict(zip(shown, files.values(), strict=False)) | files
    videos = [Video(clip.id, files.get(clip.id), (Segment(clip.id),)) for clip in clips]
    make_gallery([video for video in videos if video.id in shown], None, folder / "gallery.json")
    job = PreviewJob(tuple(runs["test"]), tuple(runs["val"]), tuple(shown))
    make_previews(job, videos, folder / "previews.json")
    traces = dict.fromkeys(shown, ASGN_TRACE)
    write_versioned(folder / "traces.json", "traces", 1, {"clips": traces})
    runs["test"][1] = replace(runs["test"][1], trace=folder / "traces.json")

    rows = {"gfn": {"label": "GFN", "published": {"msrvtt": [42.0, 28.2, 61.6, 48.7]}}}
    rows["asgn"] = {"label": "ASGN+LNA", "against": "gfn"}
    table = {"kind": "scores", "metrics": MAIN_METRICS, "rows": rows}
    results.table(table, *([run] for run in runs["test"][:2]), published_on="msrvtt")
    return ReportJob(
        dataset="msrvtt",
        runs=tuple(runs["test"]),
        tables=(folder / "tables" / "t.json",),
        families=("posvc.models.gfn", "posvc.models.asgn"),
        clip_counts={name: len(clips) for name, clips in splits.items()},
        corpus=results.corpus,
        tagged=None,
        gallery=folder / "gallery.json",
        timings=(),
        notes=("The captions and scores of this report are made up, to try it at real size.",),
        settings={"format": "msrvtt"},
        previews=folder / "previews.json",
        validation=tuple(runs["val"]),
        baseline=floor,
    )


def _caption(clip, others, skill, chance):
    words = chance.choice(clip.captions if chance.random() < skill else others).split()[:14]
    words[chance.randrange(len(words))] = chance.choice(chance.choice(others).split())
    return " ".join(words)


def _stored(folder, run, clips, said, cider):
    ids, random_ = tuple(clip.id for clip in clips), np.random.default_rng(len("".join(said)))
    score = cider.score(ids, [text.split() for text in said])
    length = np.array([len(text.split()) for text in said], np.float64)

    def share():
        return (0.3 + score / 3 + random_.normal(0, 0.1, len(ids))).clip(0, 1)

    written = (length[:, None] - np.arange(4)).clip(0)
    matched = (written * share()[:, None] ** np.arange(1, 5)).round()
    meteor = np.zeros((len(ids), 23))
    meteor[:, :2], meteor[:, [4, 5, 21, 22]] = length[:, None], matched[:, :1]
    meteor[:, 20] = np.ceil(matched[:, 0] / 2)
    further = {name: share() for name in ("BERTScore", DISTINCT, NOVEL, WORDS_USED, UNSUPPORTED)}
    bleu = np.column_stack([length, length, written, matched])
    scores = Scores(ids, bleu, meteor, share(), score, further | {LENGTH: length})
    stem = folder / "captions" / run.experiment / run.split
    run = replace(run, captions=stem.with_suffix(".json"), scores=stem.with_suffix(".scores.json"))
    tags = (" ".join(WORD_TAGS[len(word) % 8] for word in text.split()) for text in said)
    results = zip(ids, said, tags, strict=True)
    keys = "image_id", "caption", "pos"
    write_text(run.captions, json.dumps([dict(zip(keys, row, strict=True)) for row in results]))
    write_scores(run.scores, scores)
    return run
