"""HDR pictures as an ordinary screen shows them: BT.2100 in, BT.709 out.

FFmpeg's `tonemap` filter wants linear light, and PyAV's build lacks `zscale`, which would give it.
Its scaler can do without, but it clips highlights and takes seconds to set up for each video.
"""

import numpy as np
from av.video.frame import VideoFrame
from av.video.reformatter import ColorPrimaries, ColorTrc
from numpy.typing import NDArray

from posvc.video.filters import filtered

Picture = NDArray[np.floating]  # (H, W, 3)

PQ, HLG = ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67
ICTCP = 14  # a colour matrix, by its number in ITU-T H.273
WHITE_NITS = 203  # BT.2408's reference white, which becomes the screen's
HLG_NITS, HLG_GAMMA = 1000, 1.2
SCREEN_GAMMA = 2.4  # BT.1886
KNEE = 0.5  # of white; darker light is never changed
PEAK_PERCENTILE = 99  # so that a glint does not make the picture flicker

# Red, green and blue as (x, y).
BT709 = (0.64, 0.33), (0.30, 0.60), (0.15, 0.06)
BT2020 = (0.708, 0.292), (0.170, 0.797), (0.131, 0.046)
P3 = (0.680, 0.320), (0.265, 0.690), (0.150, 0.060)
D65 = 0.3127, 0.3290
GAMUTS: dict[int, tuple[tuple[float, float], ...]] = {
    ColorPrimaries.BT709: BT709,
    ColorPrimaries.SMPTE431: P3,
    ColorPrimaries.SMPTE432: P3,
}

# BT.2100's tables, in 4096ths.
RGB_TO_LMS = (1688, 2146, 262), (683, 2951, 462), (99, 309, 3688)
LMS_TO_PQ_ICTCP = (2048, 2048, 0), (6610, -13613, 7003), (17933, -17390, -543)
LMS_TO_HLG_ICTCP = (2048, 2048, 0), (3625, -7465, 3840), (9500, -9212, -288)


def is_hdr(frame: VideoFrame) -> bool:
    return frame.color_trc in (PQ, HLG) or frame.colorspace == ICTCP


def tone_map(signal: Picture, like: VideoFrame) -> Picture:
    """`signal` is R'G'B' from 0 to 1, or ICtCp if that is the matrix of `like`."""
    to_xyz = _to_xyz(GAMUTS.get(like.color_primaries, BT2020))
    is_hlg = like.color_trc == HLG
    to_light = _hlg_scene_light if is_hlg else _pq_nits
    if like.colorspace == ICTCP:
        lms = _undo(LMS_TO_HLG_ICTCP if is_hlg else LMS_TO_PQ_ICTCP, signal)
        light = _undo(RGB_TO_LMS, to_light(lms.clip(0, 1))).clip(0)
    else:
        light = to_light(signal.clip(0, 1))
    if is_hlg:
        light = light * HLG_NITS * (light @ to_xyz[1])[..., None] ** (HLG_GAMMA - 1)
    light = light / WHITE_NITS
    peak = float(np.percentile(light @ to_xyz[1], PEAK_PERCENTILE))
    light = (light @ np.linalg.solve(_to_xyz(BT709), to_xyz).T).clip(0)
    return _roll_off(light, peak).clip(0, 1) ** (1 / SCREEN_GAMMA)


def _roll_off(light: Picture, peak: float) -> Picture:
    """Bend the light above the knee so that `peak` is white. A picture with no highlights stays."""
    if peak < 1.001:
        return light
    frame = VideoFrame.from_ndarray(light.astype(np.float32), "gbrpf32le")
    frame = filtered(frame, "tonemap", f"mobius:param={KNEE}:peak={peak}:desat=0")
    return frame.to_ndarray().astype(np.float32)


def _undo(table: tuple[tuple[int, ...], ...], picture: Picture) -> Picture:
    return picture @ np.linalg.inv(np.divide(table, 4096)).T


def _to_xyz(primaries: tuple[tuple[float, float], ...]) -> Picture:
    *columns, white = (np.array([x, y, 1 - x - y]) / y for x, y in (*primaries, D65))
    unscaled = np.stack(columns, 1)
    return unscaled * np.linalg.solve(unscaled, white)


def _pq_nits(signal: Picture) -> Picture:
    root = signal ** (32 / 2523)
    return 10_000 * ((root - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305)


def _hlg_scene_light(signal: Picture) -> Picture:
    upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, upper)
