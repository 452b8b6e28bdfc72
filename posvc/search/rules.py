"""What no caption may be: empty, or written with markers."""

import torch
from torch import Tensor

from posvc.text.vocabulary import BOS, EOS, PAD, UNK


def ban_markers(log_probs: Tensor, position: int) -> Tensor:
    """Rule out, in place, what cannot stand at `position`. The rest keeps its probability."""
    for marker in (PAD, BOS, UNK) if position else (PAD, BOS, UNK, EOS):
        log_probs[..., marker] = -torch.inf
    return log_probs
