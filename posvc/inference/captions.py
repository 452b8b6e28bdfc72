"""Caption a split with one model or an ensemble."""

from collections.abc import Sequence
from pathlib import Path

from posvc.control.captioning import caption_videos
from posvc.datasets.clips import Split
from posvc.datasets.corpus import read_corpus
from posvc.files import to_json, write_text
from posvc.inference.folder import load_models
from posvc.settings.search import SearchSettings


def caption_split(
    models: Sequence[Path],
    corpus: Path,
    features: Sequence[Path],
    split: Split,
    search: SearchSettings,
    output: Path,
) -> None:
    """Write COCO results, with the tags that guided each caption as `pos`."""
    members = load_models(models)
    networks, first = [member.model for member in members], members[0]
    source = first.open_features(features)
    clips = source.present((c.id for c in read_corpus(corpus) if c.split == split), split)
    results = [
        {"image_id": clip, "caption": caption.text, "pos": " ".join(caption.pos)}
        for batch, videos in source.batches(clips, first.device)
        for clip, (caption,) in zip(
            batch, caption_videos(networks, first.vocabulary, videos, search), strict=True
        )
    ]
    write_text(output, to_json(results))
