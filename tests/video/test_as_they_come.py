"""Every kind of file gives the pictures that went into it, upright and on time."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from posvc.video.container import VideoFile
from tests.video.films import card, cards, decode, encode, numbers, quarters, with_sound

TWENTY = list(range(20))


def assert_cards(frames, expected, shape=(64, 96, 3), tolerance=5):
    assert {frame.shape for frame in frames} == {shape}
    assert numbers(frames) == expected
    for frame, number in zip(frames, expected, strict=True):
        np.testing.assert_allclose(quarters(frame), quarters(card(number)), atol=tolerance)


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "options"),
    [
        ("a.mp4", "libx264", "yuv420p", {}),
        ("a.mov", "libx264", "yuv420p", {}),
        ("a.mkv", "libx264", "yuv420p", {}),
        ("a.ts", "libx264", "yuv420p", {}),
        ("a.flv", "libx264", "yuv420p", {}),
        ("a.webm", "libvpx-vp9", "yuv420p", {}),
        ("b-frames.avi", "libx264", "yuv420p", {"x264-params": "bframes=8:b-adapt=0"}),
        ("xvid.avi", "mpeg4", "yuv420p", {"bf": "2", "qmax": "2"}),
        ("full-range.avi", "mjpeg", "yuvj420p", {"qmax": "2"}),
        ("a.ogv", "libvpx", "yuv420p", {"crf": "4"}),
        ("a.wmv", "wmv2", "yuv420p", {"qmax": "2"}),
        ("ten-bit.mkv", "ffv1", "yuv420p10le", {}),
        ("ten-bit.mp4", "libx264", "yuv420p10le", {}),
        ("alpha.mov", "png", "rgba", {}),
    ],
)
def test_containers_codecs_and_depths(tmp_path, name, codec, pixels, options):
    path = encode(tmp_path / name, cards(), codec, pixels, codec_options=options)
    assert_cards(decode(path), TWENTY)
    assert_cards(decode(path, count=4), [2, 7, 12, 17])
    np.testing.assert_array_equal(decode(path, threads=3), decode(path))


def test_mpeg_program_stream_that_stamps_only_some_frames(tmp_path):
    options = {"bf": "2", "qmax": "2"}
    path = encode(tmp_path / "a.mpg", cards(), "mpeg2video", fps=25, codec_options=options)
    assert_cards(decode(path, fps=25), TWENTY)


def test_gif_with_its_own_delays(tmp_path):
    from PIL import Image

    first, *rest = map(Image.fromarray, cards(3))
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=[100, 300, 200])
    assert_cards(decode(tmp_path / "a.gif"), [0, 1, 1, 1, 2, 2])


@pytest.mark.parametrize(("degrees", "mirror"), [(90, 0), (180, 0), (-90, 0), (0, 1), (90, 1)])
def test_rotation_and_mirror_metadata(tmp_path, degrees, mirror):
    """The player turns the stored picture anticlockwise, then mirrors it."""
    stored = [np.rot90(c[:, ::-1] if mirror else c, -degrees // 90).copy() for c in cards()]
    path = encode(
        tmp_path / "phone.mp4",
        stored,
        prepare=lambda stream: stream.set_display_rotation(degrees, hflip=bool(mirror)),
    )
    assert_cards(decode(path), TWENTY)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_non_square_pixels(tmp_path, suffix):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    path = encode(tmp_path / f"a.{suffix}", cards(width=48), prepare=widen)
    assert_cards(decode(path), TWENTY)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_variable_frame_rate(tmp_path, suffix):
    times = [0, 100, 600, 620, 700, 1000, 1100]
    path = encode(tmp_path / f"a.{suffix}", cards(7), milliseconds=times, codec_options={"bf": "0"})
    assert numbers(decode(path))[:12] == [0, 1, 1, 1, 1, 1, 3, 4, 4, 4, 5, 6]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
@pytest.mark.parametrize("start", [5_000, 40_000_000])
def test_first_timestamp_is_not_zero(tmp_path, suffix, start):
    times = [start + 100 * number for number in TWENTY]
    assert_cards(decode(encode(tmp_path / f"a.{suffix}", cards(), milliseconds=times)), TWENTY)


def test_frames_that_an_edit_list_hides_stay_hidden(tmp_path):
    times = [100 * (number - 5) for number in TWENTY]
    assert_cards(decode(encode(tmp_path / "a.mp4", cards(), milliseconds=times)), TWENTY[5:])


@pytest.mark.parametrize("claimed", [0, 7, 45, 10**7])
def test_wrong_frame_count_in_the_header(tmp_path, claimed):
    path = encode(tmp_path / "a.avi", cards())
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, content.index(b"avih") + 24, claimed)
    struct.pack_into("<I", content, content.index(b"strh") + 40, claimed)
    path.write_bytes(content)
    with av.open(str(path)) as container:
        assert container.streams.video[0].frames == claimed
    assert_cards(decode(path), TWENTY)
    assert_cards(decode(path, count=4), [2, 7, 12, 17])


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize("counts", [(1, 20), (2, 40), (1, 2), (20, 1), (20, 40)])
def test_the_video_is_the_first_track_that_is_more_than_thumbnails(tmp_path, suffix, counts):
    main = 0 if counts[0] == 20 else 1
    with av.open(str(tmp_path / f"a.{suffix}"), "w") as container:
        tracks = [container.add_stream("libx264", 10, width=96, height=64) for _ in counts]
        for track, count in zip(tracks, counts, strict=True):
            for picture in cards(count):
                picture = picture if track is tracks[main] else np.full_like(picture, 255)
                container.mux(track.encode(av.VideoFrame.from_ndarray(picture)))
            container.mux(track.encode(None))
    assert numbers(decode(tmp_path / f"a.{suffix}")) == [n % 24 for n in range(counts[main])]


@pytest.mark.parametrize(
    ("suffix", "codec", "sound_codec"),
    [("mpg", "mpeg2video", "mp2"), ("ts", "mpeg2video", "mp2"), ("flv", "flv", "aac")],
)
@pytest.mark.parametrize(("picture", "sound"), [((0, 20), (8, 9)), ((9, 10), (0, 20))])
def test_a_track_that_begins_in_mid_file(tmp_path, suffix, codec, sound_codec, picture, sound):
    path = with_sound(tmp_path / f"a.{suffix}", codec, sound_codec, picture, sound)
    expected = [number % 24 for number in range(25 * (picture[1] - picture[0]))]
    assert numbers(decode(path, fps=25, short_side=16)) == expected


def test_empty_packets_repeat_the_frame_before(tmp_path, monkeypatch, decoding_here):
    """As in Theora. PyAV can neither encode that nor write an empty packet."""
    path, read = encode(tmp_path / "a.mov", cards(8), "png", "rgb24"), VideoFile.packets

    def packets(file):
        for index, packet in enumerate(read(file)):
            empty = av.Packet()
            empty.pts, empty.dts, empty.duration = packet.pts, packet.dts, packet.duration
            yield empty if index in (2, 3, 7) else packet

    monkeypatch.setattr(VideoFile, "packets", packets)
    assert numbers(decode(path)) == [0, 1, 1, 1, 4, 5, 6, 6]


def test_odd_sizes(tmp_path):
    path = encode(tmp_path / "a.webm", cards(width=97, height=65), "libvpx-vp9")
    assert_cards(decode(path, short_side=65), TWENTY, shape=(65, 97, 3))


@pytest.mark.parametrize(("width", "height"), [(2, 2), (6, 4), (97, 65), (98, 64), (298, 224)])
@pytest.mark.parametrize("short_side", [64, 256])
def test_stills_are_right_up_to_their_edges(tmp_path, width, height, short_side):
    plain = np.full((height, width, 3), (200, 90, 30), np.uint8)
    (still,) = decode(encode(tmp_path / "a.mkv", [plain], "ffv1"), count=1, short_side=short_side)
    assert np.abs(still - np.array([200, 90, 30])).max() <= 4


@pytest.mark.parametrize("pixels", ["gray", "gray10le"])
def test_grey_video(tmp_path, pixels):
    greys = [picture.mean(2, keepdims=True).astype(np.uint8).repeat(3, 2) for picture in cards()]
    frames = decode(encode(tmp_path / "a.mkv", greys, "ffv1", pixels))
    np.testing.assert_allclose(frames, greys, atol=2)


@pytest.mark.parametrize(("codec", "pixels"), [("libx264", "yuv420p"), ("mjpeg", "yuvj420p")])
def test_grey_for_flow_spans_0_to_255(tmp_path, codec, pixels):
    picture = np.zeros((64, 96, 3), np.uint8)
    picture[32:, :48], picture[32:, 48:] = 255, (200, 30, 30)
    (grey,) = decode(encode(tmp_path / "a.avi", [picture], codec, pixels), colour="grey")
    np.testing.assert_allclose(quarters(grey), quarters(picture) @ [0.299, 0.587, 0.114], atol=2)


def test_bt709_colours(tmp_path):
    with av.open(str(tmp_path / "hd.mp4"), "w") as container:
        stream = container.add_stream("libx264", 10, width=96, height=64)
        stream.codec_context.colorspace = 1  # BT.709
        frame = av.VideoFrame.from_ndarray(card(0))
        container.mux(stream.encode(frame.reformat(format="yuv420p", dst_colorspace="itu709")))
        container.mux(stream.encode(None))
    assert_cards(decode(tmp_path / "hd.mp4"), [0])
    assert_cards(decode(tmp_path / "hd.mp4", count=1), [0])


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_one_frame(tmp_path, suffix):
    path = encode(tmp_path / f"a.{suffix}", [card(3)], fps=30)
    assert_cards(decode(path), [3])
    assert_cards(decode(path, count=5), [3] * 5)


def test_tiny_frames_are_enlarged_at_a_rate_and_left_alone_as_stills(tmp_path):
    path = encode(tmp_path / "a.mkv", cards(width=6, height=4), "ffv1", "bgr0")
    assert_cards(decode(path), TWENTY)
    assert_cards(decode(path, count=2), [5, 15], shape=(4, 6, 3))


def test_size_change_in_mid_stream(tmp_path):
    first = encode(tmp_path / "a.ts", cards(10), milliseconds=range(1000, 2000, 100))
    second = encode(tmp_path / "b.ts", cards(20, 160, 90)[10:], milliseconds=range(2000, 3000, 100))
    (tmp_path / "both.ts").write_bytes(first.read_bytes() + second.read_bytes())
    assert_cards(decode(tmp_path / "both.ts"), TWENTY)


@pytest.mark.parametrize(
    "name",
    [
        "two words.mp4",
        "café 映像.mp4",
        'it\'s "so".mp4',
        "{braces}[1].mp4",
        "-dash.mp4",
        "UPPER.MP4",
        "sub/folder/a.mp4",
        "concat:a.mp4",
        "100%d.mp4",
        "really-mp4.avi",
    ],
)
def test_awkward_names(tmp_path, monkeypatch, name):
    path = encode(tmp_path / name, cards(3), format="mp4")
    monkeypatch.chdir(tmp_path)
    assert_cards(decode(path.relative_to(tmp_path)), [0, 1, 2])


def test_metadata_that_is_not_utf8(tmp_path):
    path = encode(tmp_path / "a.avi", cards(3))
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe9\xe9f"))
    assert_cards(decode(path), [0, 1, 2])


def test_live_recording_without_sizes_or_duration(tmp_path):
    path = encode(tmp_path / "a.webm", cards(), "libvpx-vp9", options={"live": "1"})
    assert_cards(decode(path), TWENTY)
