"""HDR, and matrices that FFmpeg's scaler refuses. Files follow ITU-T H.273 and ITU-R BT.2100."""

import av
import numpy as np
import pytest

from posvc.video.limits import BadVideo
from posvc.video.probe import is_retouched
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


def write(path, matrix, forward, primaries=2, full=False, bits=8, transfer=2, picture=None):
    picture = card(9) if picture is None else picture
    luma, *chroma, levels = forward(*np.moveaxis(picture, -1, 0) / 255)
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
            target.color_range, target.color_trc = 2 if full else 1, transfer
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
    assert not is_retouched(path)


PQ, HLG, ICTCP = 16, 18, 14
TO_PRIMARIES = {  # from BT.709: BT.2087's matrix for BT.2020, and that for Display P3
    9: [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]],
    12: [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]],
}


def pq(nits):
    power = (nits / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(scene):
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


def hdr(transfer, matrix, primaries=9):
    """An ordinary picture in an HDR signal, with its white at 203 nits."""

    def forward(*rgb):
        light = 203 * np.tensordot(TO_PRIMARIES[primaries], np.array(rgb) ** 2.4, 1)
        if transfer == HLG:
            luminance = np.tensordot([0.2627, 0.6780, 0.0593], light / 1000, 1)
            light = light / 1000 * luminance ** (1 / 1.2 - 1)
        curve = pq if transfer == PQ else hlg
        if matrix != ICTCP:
            return linear(0.2627, 0.0593)(*curve(light))
        cones = np.array([[1688, 2146, 262], [683, 2951, 462], [99, 309, 3688]]) / 4096
        long, medium, short = curve(np.tensordot(cones, light, 1))
        if transfer == PQ:
            ct, cp = (
                6610 * long - 13613 * medium + 7003 * short,
                17933 * long - 17390 * medium - 543 * short,
            )
        else:
            ct, cp = (
                3625 * long - 7465 * medium + 3840 * short,
                9500 * long - 9212 * medium - 288 * short,
            )
        return (long + medium) / 2, ct / 4096, cp / 4096, 224

    return forward


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(
    ("transfer", "matrix", "primaries"),
    [(PQ, 9, 9), (HLG, 9, 9), (PQ, ICTCP, 9), (HLG, ICTCP, 9), (PQ, 9, 12), (PQ, 2, 9)],
)
def test_hdr_gives_back_the_ordinary_picture_in_it(tmp_path, transfer, matrix, primaries, full):
    picture = np.maximum(card(9), 60)
    picture[32:, 48:] = 255
    forward = hdr(transfer, matrix, primaries)
    path = write(tmp_path / "a.mp4", matrix, forward, primaries, full, 10, transfer, picture)
    for (frame,) in (decode(path, short_side=32), decode(path, count=1)):
        np.testing.assert_allclose(quarters(frame), quarters(picture), atol=3)
    assert is_retouched(path)


@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_highlights_keep_their_order_and_leave_the_rest_alone(tmp_path, transfer):
    nits = np.array([5, 30, 90, 203, 400, 900])
    levels = 255 * (nits / 203) ** (1 / 2.4)
    picture = np.tile(np.repeat(levels, 16)[:, None], (64, 1, 3))
    path = write(tmp_path / "a.mp4", 9, hdr(transfer, 9), 9, False, 10, transfer, picture)
    shown = decode(path, count=1)[0][32, 8::16, 1].astype(int)
    np.testing.assert_allclose(shown[:3], levels[:3], atol=2)
    assert np.diff(shown).min() > 5 and shown[-1] >= 254


def test_another_matrix_is_refused_by_its_number(tmp_path):
    with pytest.raises(BadVideo, match=r"a\.mp4 has a colour matrix .*11.* Convert it to BT\.709"):
        decode(write(tmp_path / "a.mp4", 11, ycgco))
