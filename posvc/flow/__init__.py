"""TV-L1 optical flow (Zach, Pock and Bischof, 2007), as OpenCV computes it."""

from posvc.flow.interface import tvl1

__all__ = ["tvl1"]
