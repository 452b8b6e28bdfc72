"""A score that needs no references: the mean cosine of a caption with its clip's frames.

It is CLIPScore (Hessel et al., 2021) over several frames, without that one's factor of 2.5 and its
floor at 0. A clip is embedded once, as the mean of its frames' unit vectors, for all captions.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import normalize

from posvc.datasets.clips import Video
from posvc.extraction.tracks import DecodedTrack
from posvc.metrics.checkpoints import load_checkpoint
from posvc.metrics.cider import Floats
from posvc.metrics.clip_vectors import ClipVectors, write_clip_vectors
from posvc.settings.learned import FrameScore
from posvc.settings.video import FrameRequest
from posvc.video.limits import BadVideo
from posvc.video.sampling import clip_indices

SHORT_SIDE = 512  # at most; the checkpoint's own processor resizes the frames once more
CAPTIONS_AT_ONCE = 64


class FrameScorer:
    def __init__(self, metric: FrameScore) -> None:
        self._network, self._processor = load_checkpoint(metric, {})
        self._request = FrameRequest("rgb", SHORT_SIDE, count=metric.frames)

    def embed_clips(self, videos: Iterable[Video], threads: int = 1) -> ClipVectors:
        """A bad video is an error only once one of its clips is scored."""
        found = ClipVectors({}, {})
        for video in videos:
            try:
                found.vectors.update(self._embed_video(video, threads))
                reason = f"It starts after the end of {video.path}. Correct its start."
            except BadVideo as error:
                reason = str(error)
            lost = (each.clip for each in video.segments if each.clip not in found.vectors)
            found.failures.update(dict.fromkeys(lost, reason))
        return found

    def score(self, captions: Sequence[str], clips: Sequence[np.ndarray]) -> Floats:
        return (self.embed_captions(captions) * np.stack(clips)).sum(axis=1, dtype=np.float64)

    def embed_captions(self, captions: Sequence[str]) -> np.ndarray:
        # SigLIP learnt from lower case, padded to its full length, and reads the last place.
        tokens = self._processor.tokenizer(
            [caption.lower() for caption in captions],
            padding="max_length",
            truncation=True,
            max_length=self._network.config.text_config.max_position_embeddings,
            return_tensors="pt",
        ).input_ids.to(self._network.device)
        batches = map(self._network.get_text_features, tokens.split(CAPTIONS_AT_ONCE))
        return normalize(torch.cat([batch.pooler_output for batch in batches])).cpu().numpy()

    def _embed_video(self, video: Video, threads: int) -> Iterator[tuple[str, np.ndarray]]:
        track = DecodedTrack(video, self._request, threads)
        frames = torch.stack([self._embed_frame(f) for f in track.read(range(track.length))])
        for clip, indices in clip_indices(video.segments, track.seconds, self._request).items():
            yield clip, frames[list(indices)].mean(0).cpu().numpy()

    def _embed_frame(self, frame: np.ndarray) -> torch.Tensor:
        pixels = self._processor.image_processor(
            torch.tensor(frame), input_data_format="channels_last", return_tensors="pt"
        ).pixel_values.to(self._network.device)
        return normalize(self._network.get_image_features(pixels).pooler_output)[0]


def embed_split(metric: FrameScore, videos: Sequence[Video], output: Path, threads: int) -> None:
    write_clip_vectors(output, FrameScorer(metric).embed_clips(videos, threads))
