"""What a model did at each word of its captions, for the per-word pictures."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from posvc.control.captioning import Caption, caption_videos, trace_caption
from posvc.files import write_versioned
from posvc.inference.folder import TrainedModel, load_models
from posvc.models.batch import Videos
from posvc.settings.search import SearchSettings

TRACES_VERSION = 1
SIGNALS = ("tag_probabilities", "module_activations", "sentinel_gate", "attention")


def trace_clips(
    model: Path,
    features: Sequence[Path],
    clips: Sequence[str],
    search: SearchSettings,
    output: Path,
) -> None:
    """Clips with no features are left out."""
    (trained,) = load_models([model])
    source = trained.open_features(features)
    traces = {}
    for clip in filter(source.__contains__, clips):
        video = source.videos([clip]).to(trained.device)
        ((caption,),) = caption_videos([trained.model], trained.vocabulary, video, search)
        traces[clip] = describe_caption(trained, video, caption)
    write_versioned(output, "traces", TRACES_VERSION, {"clips": traces})


def describe_caption(trained: TrainedModel, video: Videos, caption: Caption) -> dict[str, Any]:
    """One video's trace as JSON data: a row per word, or None for a signal that the model lacks."""
    trace = trace_caption(trained.model, trained.vocabulary, video, caption)
    rows = {
        name: values[: len(caption.words)].double().round(decimals=5).tolist()
        for name, values in trace.items()
    }
    return {
        "words": list(caption.words),
        "tags": list(caption.pos),
        "tag_names": list(trained.model.tag_names),
        **{name: rows.get(name) for name in SIGNALS},
    }
