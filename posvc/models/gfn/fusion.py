"""Ways to join the streams at each time step: cross gating, and the paper's rivals to it."""

import torch
from torch import Tensor, nn

from posvc.models.gfn.settings import Fusion

SKETCH_RATIO = 8  # MCB's authors sketch 2,048 channels into 16,000
# So that no fusion gets a head start, each begins with outputs about as large as its inputs.
MLB_GAIN, MCB_SCALE = 4.0, 0.25


class Gating(nn.Module):
    """Eq. 3: `driver` strengthens the channels of `target` that relate to it."""

    def __init__(self, driver_size: int, target_size: int, dropout: float) -> None:
        super().__init__()
        self.gate = nn.Linear(driver_size, target_size)
        self.dropout = nn.Dropout(dropout)

    def forward(self, driver: Tensor, target: Tensor) -> Tensor:
        return self.dropout(self.gate(driver).relu()) * target + target


class CrossGating(nn.Module):
    """Eq. 2, and the concatenation in Eq. 4."""

    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.content, self.motion = Gating(size, size, dropout), Gating(size, size, dropout)

    def forward(self, content: Tensor, motion: Tensor) -> Tensor:
        return torch.cat([self.content(motion, content), self.motion(content, motion)], -1)


class Concatenation(nn.Module):
    def forward(self, *streams: Tensor) -> Tensor:
        return torch.cat(streams, -1)


class Addition(nn.Module):
    def forward(self, content: Tensor, motion: Tensor) -> Tensor:
        return content + motion


class LowRankBilinear(nn.Module):
    """MLB (Kim et al., 2017). The fusion layer that follows is its output projection."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.content, self.motion = nn.Linear(size, size), nn.Linear(size, size)
        self.content.weight.data *= MLB_GAIN
        self.motion.weight.data *= MLB_GAIN

    def forward(self, content: Tensor, motion: Tensor) -> Tensor:
        return self.content(content).tanh() * self.motion(motion).tanh()


class CompactBilinear(nn.Module):
    """MCB (Fukui et al., 2016): a count sketch of the streams' outer product, by FFT."""

    bins: Tensor  # (2, size), each channel's place in its stream's sketch
    signs: Tensor  # (2, size)

    def __init__(self, size: int, sketch_size: int) -> None:
        super().__init__()
        self.sketch_size = sketch_size
        self.register_buffer("bins", torch.randint(sketch_size, (2, size)))
        self.register_buffer("signs", torch.randint(2, (2, size)) * 2.0 - 1)

    def forward(self, content: Tensor, motion: Tensor) -> Tensor:
        spectrum = self._spectrum(content, 0) * self._spectrum(motion, 1)
        pooled = torch.fft.irfft(spectrum, self.sketch_size)
        root = pooled * (pooled.abs() + 1e-6).rsqrt()  # the signed root, with a finite slope at 0
        return MCB_SCALE * nn.functional.rms_norm(root, [self.sketch_size])

    def _spectrum(self, stream: Tensor, index: int) -> Tensor:
        signed = stream.float() * self.signs[index]
        sketch = signed.new_zeros(*stream.shape[:-1], self.sketch_size)
        return torch.fft.rfft(sketch.index_add(-1, self.bins[index], signed))


def make_fusion(
    kind: Fusion, size: int, streams: int, gate_dropout: float = 0.0
) -> tuple[nn.Module, int]:
    """The module that joins streams of `size` channels, and the size of its output."""
    match kind:
        case "cross_gating":
            return CrossGating(size, gate_dropout), 2 * size
        case "concatenation":
            return Concatenation(), streams * size
        case "addition":
            return Addition(), size
        case "mlb":
            return LowRankBilinear(size), size
        case "mcb":
            return CompactBilinear(size, SKETCH_RATIO * size), SKETCH_RATIO * size
