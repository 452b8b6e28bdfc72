"""The values of the learned metrics. Only a job that asks for one pays for importing torch."""

from collections.abc import Sequence

from posvc.datasets.clips import Video
from posvc.metrics.cider import Floats
from posvc.metrics.clip_vectors import ClipVectors
from posvc.settings.learned import BertScore, FrameScore, LearnedMetric


def see_clips(metric: LearnedMetric, videos: Sequence[Video]) -> ClipVectors | None:
    """None for a metric that reads only text."""
    if not isinstance(metric, FrameScore):
        return None
    from posvc.metrics.frame_score import FrameScorer

    return FrameScorer(metric).embed_clips(videos)


def learned_values(
    metric: LearnedMetric,
    clips: Sequence[str],
    captions: Sequence[str],
    references: Sequence[Sequence[str]],
    seen: ClipVectors | None,
) -> Floats:
    """One for each of `clips`. FrameScore needs them `seen` by its own checkpoint."""
    if isinstance(metric, BertScore):
        from posvc.metrics.bert_score import bert_scores

        return bert_scores(metric, captions, references)
    from posvc.metrics.frame_score import FrameScorer

    assert isinstance(metric, FrameScore) and seen
    vectors = list(map(seen.of, clips))
    return FrameScorer(metric).score(captions, vectors)
