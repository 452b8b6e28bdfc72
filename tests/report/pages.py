"""A whole report to test, and a way to see what a page holds."""

import base64
import gzip
import json
import re
from collections import Counter
from dataclasses import asdict
from html.parser import HTMLParser

from posvc.datasets.clips import Segment, Video
from posvc.datasets.corpus import read_corpus
from posvc.files import digest, write_text, write_versioned
from posvc.models import asgn
from posvc.models.family import ATTENTION_OVER_TIME
from posvc.report.gallery import clip_strip, write_strips
from posvc.report.inputs import PreviewJob, ReportJob, Timing
from posvc.report.page import write_report
from posvc.report.previews import make_previews
from posvc.text.tagged import write_tagged
from tests.report.results import AWKWARD, Results

NO_TRACE = dict.fromkeys(["tag_probabilities", "module_activations", "sentinel_gate", "attention"])
GFN_TRACE = NO_TRACE | {
    "signals": [asdict(ATTENTION_OVER_TIME)],
    "words": AWKWARD[:2],
    "tags": ["ART", "NOUN", "VERB"],
    "tag_names": ["ART", "NOUN", "VERB"],
    "attention": [[0.8, 0.0, 0.2, 0.0], [0.4, 0.2, 0.4, 0.0]],
}
ASGN_TRACE = {
    "signals": list(map(asdict, asgn.FAMILY.signals)),
    "words": ["a", AWKWARD[2]],
    "tags": ["DET", "NOUN"],
    "real_tags": ["NOUN", "NOUN"],
    "tag_names": ["DET", "NOUN"],
    "tag_probabilities": [[0.9, 0.1], [0.3, 0.7]],
    "module_activations": [[4.0, 1.0], [0.0, 2.0]],
    "sentinel_gate": [0.25, 0.75],
    "attention": [[0.5, 0.5], [1.0, 0.0]],
}


def make_report(folder, video=None, first_trace=GFN_TRACE, families=("posvc.models.gfn",)):
    """Awkward text stands wherever a user's text can."""
    truth = {f"clip {text}": f"reference {text}" for text in AWKWARD}
    results, runs = Results(folder, truth), []
    for name, trace in {"gfn": first_trace, "asgn": ASGN_TRACE}.items():
        path = folder / f"{name}-traces.json"
        write_versioned(path, "traces", 1, {"clips": {f"clip {AWKWARD[0]}": trace}})
        captions = {f"clip {text}": f"{name} says {text}" for text in AWKWARD}
        runs.append(results.run(name, captions, trace=path))
    rows = {"gfn": {"label": f"label {AWKWARD[0]}"}, "asgn": {"label": "ASGN", "against": "gfn"}}
    results.table({"kind": "scores", "metrics": ["CIDEr"], "rows": rows}, *([r] for r in runs))
    return report_of(results, runs, video, families)


def report_of(results, runs, video=None, families=(), baseline=None, gallery=None, validation=()):
    """`gallery` counts the clips that travel inside the page. Without it, all do."""
    folder = results.folder
    inside = sorted(results.truth, key=digest)[:gallery]
    write_strips(folder / "gallery.json", dict.fromkeys(inside, clip_strip(video, None)))
    videos = [Video(clip, video, (Segment(clip),)) for clip in results.truth]
    shown = PreviewJob(tuple(runs), tuple(validation), tuple(inside))
    make_previews(shown, videos, folder / "previews.json")
    write_tagged(folder / "tagged.json", "a careful tagger", {})
    write_text(folder / "a.tsv", "s\th:m:s\tmax_rss\n100.5\t0:01:40\t1500.2\n")
    write_text(folder / "b.tsv", "s\th:m:s\tmax_rss\n19.5\t0:00:19\tNA\n")
    write_text(folder / "d.tsv", "s\th:m:s\tmax_rss\n0.0\t0:00:00\t-\n")
    job = ReportJob(
        dataset="mine",
        runs=tuple(runs),
        tables=(folder / "tables" / "t.json",),
        families=families,
        clip_counts=Counter(clip.split for clip in read_corpus(results.corpus)),
        corpus=results.corpus,
        tagged=folder / "tagged.json",
        gallery=folder / "gallery.json",
        timings=(
            Timing("flow", tuple(folder / f"{name}.tsv" for name in "abcd")),
            Timing("train", (folder / "missing.tsv",)),
        ),
        notes=(f"note {AWKWARD[0]}",),
        settings={"videos": f"</pre>{AWKWARD[0]}"},
        previews=folder / "previews.json",
        validation=tuple(validation),
        baseline=baseline,
    )
    write_report(job, folder / "report.html")
    return folder / "report.html"


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.elements, self.pieces, self._markup = [], [], markup
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.cdata_elem is None:  # no script or style
            self.pieces.append(data)

    @property
    def data(self):
        packed = re.search('id="data" type="text/plain">(.*?)<', self._markup)[1]
        return json.loads(gzip.decompress(base64.b64decode(packed)))

    @property
    def text(self):
        return " ".join(" ".join(self.pieces).split())

    def values(self, attribute, tag=None):
        chosen = [found for name, found in self.elements if tag in (None, name)]
        return [found[attribute] for found in chosen if attribute in found]

    @property
    def shades(self):
        styles = self.values("style")
        return [float(re.sub("--shade:", "", style)) for style in styles if "--shade" in style]
