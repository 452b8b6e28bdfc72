"""Matrices that FFmpeg's scaler refuses. The files are made by the equations of ITU-T H.273."""

import av
import numpy as np
import pytest

from posvc.video.limits import BadVideo
from tests.video.films import card, decode, quarters


def linear(kr, kb):
    def forward(red, green, blue):
        luma = kr * red + (1 - kr - kb) * green + kb * blue
        return luma, (blue - luma) / (2 - 2 * kb), (red - luma) / (2 - 2 * kr), 224

    return forward


def ycgco(red, green, blue):
    return green / 2 + (red + blue) / 4, green / 2 - (red + blue) / 4, (red - blue) / 2, 219


def constant_luminance(red, green, blue):
    def signal(light):
        return np.where(light < 0.018, 4.5 * light, 1.099 * light**0.45 - 0.099)

    lights = np.linspace(0, 1, 10_000)
    light = np.interp([red, green, blue], signal(lights), lights)
    luma = signal(np.tensordot([0.2627, 0.6780, 0.0593], light, 1))

    def chroma(colour, weight):
        below, above = signal(1 - weight), 1 - signal(weight)
        return (colour - luma) / (2 * np.where(colour <= luma, below, above))

    return luma, chroma(blue, 0.0593), chroma(red, 0.2627), 224


def write(path, matrix, forward, primaries=2, full=False, bits=8):
    luma, *chroma, levels = forward(*np.moveaxis(card(9), -1, 0) / 255)
    planes = [255 * luma if full else 16 + 219 * luma]
    planes += [128 + (255 if full else levels) * plane for plane in chroma]
    planes = np.rint(np.stack(planes) * 2 ** (bits - 8)).astype(np.uint8 if bits == 8 else "<u2")
    pixels = "yuv444p" if bits == 8 else f"yuv444p{bits}le"
    frame = av.VideoFrame(96, 64, pixels)
    for plane, values in zip(frame.planes, planes, strict=True):
        np.frombuffer(plane, planes.dtype).reshape(64, -1)[:, :96] = values
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 10, {"qp": "1"}, width=96, height=64)
        stream.pix_fmt = pixels
        for target in (stream.codec_context, frame):
            target.colorspace, target.color_primaries = matrix, primaries
            target.color_range = 2 if full else 1
        container.mux(stream.encode(frame) + stream.encode(None))
    return path


@pytest.mark.parametrize(("full", "bits"), [(False, 8), (True, 8), (False, 10), (True, 10)])
@pytest.mark.parametrize(
    ("matrix", "forward", "primaries"),
    [
        (3, linear(0.299, 0.114), 2),  # "reserved", which faulty encoders write
        (8, ycgco, 2),
        (9, linear(0.2627, 0.0593), 9),
        (10, constant_luminance, 9),
        (12, linear(0.2126, 0.0722), 1),
        (12, linear(0.2627, 0.0593), 9),
        (13, constant_luminance, 9),
    ],
)
def test_colours_and_greys(tmp_path, matrix, forward, primaries, full, bits):
    path = write(tmp_path / "a.mp4", matrix, forward, primaries, full, bits)
    for (frame,) in (decode(path, short_side=32), decode(path, count=1)):
        np.testing.assert_allclose(quarters(frame), quarters(card(9)), atol=4)
    (grey,) = decode(path, colour="grey")
    assert quarters(grey)[3] == pytest.approx(100, abs=2)


def test_another_matrix_is_refused_by_its_number(tmp_path):
    with pytest.raises(BadVideo, match=r"a\.mp4 has a colour matrix .*14.* Convert it to BT\.709"):
        decode(write(tmp_path / "a.mp4", 14, ycgco))
