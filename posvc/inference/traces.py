"""What a model did at each word of its captions, for the per-word pictures."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from posvc.inference.captions import caption_videos, trace_caption
from posvc.inference.stored import write_traces
from posvc.inference.writer import Sentence
from posvc.models.batch import Videos
from posvc.models.folder.trained import TrainedModel, load_models
from posvc.settings.corpus import TaggerSettings
from posvc.settings.search import SearchSettings
from posvc.text.taggers import load_tagger


def trace_clips(
    model: Path,
    features: Sequence[Path],
    clips: Sequence[str],
    search: SearchSettings,
    output: Path,
    tagger: TaggerSettings | None = None,
) -> None:
    """Clips with no features are left out. Signals over tags get `tagger`'s as `real_tags`."""
    (trained,) = load_models([model], trust_code=True)
    source = trained.open_features(features)
    traces = {}
    for clip in filter(source.__contains__, clips):
        video = source.videos([clip]).to(trained.device)
        ((caption,),) = caption_videos([trained.model], trained.vocabulary, video, search)
        traces[clip] = describe_caption(trained, video, caption)
    tags = trained.model.tags
    if tagger and tags and any(signal.over == "tags" for signal in trained.family.signals):
        tagged = load_tagger(tagger).tag(trace["words"] for trace in traces.values())
        for trace, real in zip(traces.values(), tagged, strict=True):
            trace["real_tags"] = list(tags.of(real))
    write_traces(output, traces)


def describe_caption(trained: TrainedModel, video: Videos, caption: Sentence) -> dict[str, Any]:
    """One video's trace as JSON data.

    `signals` describes those of the family. Under each one's name is a row per word, or None if
    this model lacks it.
    """
    trace = trace_caption(trained.model, trained.vocabulary, video, caption)
    signals, tags = trained.family.signals, trained.model.tags
    tokens = [trained.vocabulary.words[i] for i in trained.vocabulary.encode(caption.words)]
    words = tokens if signals else list(caption.words)  # A signal has a row for each sub-word.
    rows = {
        name: values[: len(words)].double().round(decimals=5).tolist()
        for name, values in trace.items()
    }
    return {
        "words": words,
        "tags": list(caption.pos),
        "tag_names": list(tags.names) if tags else [],
        "signals": [asdict(signal) for signal in signals],
        **{signal.name: rows.get(signal.name) for signal in signals},
    }
