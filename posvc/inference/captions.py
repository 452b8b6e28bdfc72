"""Caption a batch of features, or a whole split."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from posvc.datasets.clips import Split
from posvc.errors import PosvcError
from posvc.files import to_json, write_text
from posvc.inference.request import UNASKED, Request
from posvc.inference.writer import Sentence, Writer, controllable, tag_ids
from posvc.models.batch import Captions, Videos
from posvc.models.folder.trained import load_models
from posvc.models.interface import CaptionModel
from posvc.settings.search import SearchSettings
from posvc.text.vocabulary import Vocabulary


def caption_split(
    models: Sequence[Path],
    clips: Sequence[str],
    features: Sequence[Path],
    split: Split,
    search: SearchSettings,
    output: Path,
) -> None:
    """Write COCO results, with the tags that guided each caption as `pos`."""
    members = load_models(models, trust_code=True)
    networks, first = [member.model for member in members], members[0]
    if first.device.type == "cuda" and len(networks) == 1:
        first.model.use_cuda_graphs()
    source = first.open_features(features)
    clips = source.present(clips, split)
    results = [
        {"image_id": clip, "caption": caption.text, "pos": " ".join(caption.pos)}
        for batch, videos in source.batches(clips, first.device)
        for clip, (caption,) in zip(
            batch, caption_videos(networks, first.vocabulary, videos, search), strict=True
        )
    ]
    write_text(output, to_json(results))


@torch.no_grad()
def caption_videos(
    models: Sequence[CaptionModel],
    vocabulary: Vocabulary,
    videos: Videos,
    search: SearchSettings,
    request: Request = UNASKED,
    n_best: int | None = None,
    include: Sequence[Sequence[str]] = (),
) -> list[list[Sentence]]:
    """For each video, one caption, or up to `request.diverse` or `n_best` of them.

    Each holds the phrases of `include`, which are given as words.
    """
    writer = Writer(models, vocabulary, videos, search)
    if request == UNASKED and not (n_best or include):
        return [[caption] for caption in writer.unasked]
    if len(request.tags) > search.max_words:
        raise PosvcError(
            f"A caption has at most {search.max_words} words, and {len(request.tags)} tags were "
            "given. Give fewer."
        )
    if request.diverse:
        return writer.diverse(request.tags, request.diverse)
    if not (n_best or include):
        return [[caption] for caption in writer.answers(request)]
    templates = None if request == UNASKED else writer.templates(request)
    return writer.best(n_best or 1, templates, request.strict, include)


@torch.no_grad()
def trace_caption(
    model: CaptionModel, vocabulary: Vocabulary, video: Videos, caption: Sentence
) -> dict[str, Tensor]:
    """What the model did at each word of one video's caption: named tensors (L, ...)."""
    written = Captions.of([0], [vocabulary.encode(caption.words)]).to(video.streams[0].device)
    if caption.templated:
        trace = controllable(model).trace(video, written, [tag_ids(caption.pos)])
    else:
        trace = model.trace(video, written)
    return {name: values[0] for name, values in trace.items()}
