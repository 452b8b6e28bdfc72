"""The gated fusion network (Eq. 1-4): feature streams in, one sequence X out."""

from collections.abc import Sequence

from torch import Tensor, nn

from posvc.models.batch import Videos
from posvc.models.gfn.fusion import make_fusion
from posvc.models.gfn.settings import GfnSettings
from posvc.models.streams import FeatureShortcut, JoinedStreams, resampled

# On PyTorch's initial weights. Without these, X starts so faint that the decoder spends its first
# epochs as a language model that ignores the video.
LSTM_GAIN, FUSION_GAIN = 3.0, 8.0


class StreamEncoder(nn.Module):
    """Eq. 1, behind the embedding that the authors' code adds."""

    def __init__(self, width: int, size: int, settings: GfnSettings) -> None:
        super().__init__()
        self.feature_dropout = nn.Dropout(settings.feature_dropout)
        self.embed = nn.Linear(width, size, bias=False)  # the normalisation brings the bias
        self.norm = nn.BatchNorm1d(size)
        self.dropout = nn.Dropout(settings.dropout)
        self.lstm = nn.LSTM(size, size, batch_first=True)
        self.lstm.get_parameter("weight_ih_l0").data *= LSTM_GAIN
        self.shortcut = settings.shortcuts

    def forward(self, stream: Tensor, mask: Tensor) -> Tensor:
        """(V, T, width) -> (V, T, size). Steps outside `mask` stay out of the statistics."""
        steps = self.embed(self.feature_dropout(stream[mask]))  # (real steps, size)
        self.norm.train(self.training and len(steps) > 1)  # one step has no variance
        steps = self.dropout(self.norm(steps).relu())
        embedded = steps.new_zeros(*mask.shape, steps.shape[1]).index_put((mask,), steps)
        states = self.lstm(embedded)[0]
        return states + embedded if self.shortcut else states


class GatedFusion(nn.Module):
    def __init__(self, widths: Sequence[int], size: int, settings: GfnSettings) -> None:
        super().__init__()
        self.align = zero_padded if settings.alignment == "pad" else resampled
        self.streams = nn.ModuleList(StreamEncoder(width, size, settings) for width in widths)
        self.join, joined_size = make_fusion(
            settings.fusion, size, len(widths), settings.gate_dropout
        )
        self.fuse = nn.Linear(joined_size, size)
        if not settings.shortcuts:
            self.fuse.weight.data *= FUSION_GAIN
        self.dropout = nn.Dropout(settings.dropout)
        self.shortcut = None
        if settings.feature_shortcut:
            self.joined = JoinedStreams(widths)
            self.shortcut = FeatureShortcut(sum(widths), size, settings.feature_dropout)

    def forward(self, videos: Videos) -> tuple[Tensor, Tensor]:
        """X (V, T, size) and its mask (V, T)."""
        mask = videos.mask
        encoded = [
            encoder(self.align(stream, lengths, mask), mask)
            for encoder, stream, lengths in zip(
                self.streams, videos.streams, videos.lengths, strict=True
            )
        ]
        fused = self.dropout(self.fuse(self.join(*encoded)).relu())  # Eq. 4
        if self.shortcut is not None:
            fused = fused + self.shortcut(self.joined(videos)[0])
        return fused, mask


def zero_padded(stream: Tensor, lengths: Tensor, mask: Tensor) -> Tensor:
    """The paper's way: a short stream ends early, and zero vectors follow it."""
    return nn.functional.pad(stream, (0, 0, 0, mask.shape[1] - stream.shape[1]))
