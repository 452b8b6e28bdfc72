"""A video with damaged bytes gives frames or BadVideo, and nothing else."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from posvc.settings.video import FrameRequest
from posvc.video.decode import open_reader
from posvc.video.limits import MAX_SECONDS, BadVideo
from posvc.video.probe import probe
from tests.video.films import animate, cards, codec_options, encode, with_sound

WITH_SOUND = {
    "mp4": ("libx264", "aac"),
    "mkv": ("libx265", "aac"),
    "webm": ("libvpx-vp9", "libopus"),
    "avi": ("mpeg4", "mp2"),
    "ts": ("libx264", "aac"),
    "mpg": ("mpeg2video", "mp2"),
    "flv": ("flv", "aac"),
    "wmv": ("wmv2", "wmav2"),
    "ogv": ("libvpx", "libopus"),
    "mxf": ("mpeg2video", "pcm_s16le"),
}
REQUESTS = [FrameRequest("rgb", 16, count=4), FrameRequest("grey", 16, fps=25)]

# Headers are at the start, and indexes at the end.
places = st.floats(0, 1) | st.floats(0, 0.1) | st.floats(0.9, 1)
extremes = st.sampled_from([b"\0" * 4, b"\xff" * 4, b"\x7f\xff\xff\xff", b"\0" * 600])
patches = st.binary(min_size=1, max_size=8) | extremes
# (where, new bytes, how many more old bytes go than new ones come)
edits = st.tuples(places, patches, st.sampled_from([0] * 8 + [-1, 1, 200, 10**6]))


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """Each video's path, the file in it to damage, and that file's bytes."""
    folder = tmp_path_factory.mktemp("videos")
    files = [
        with_sound(folder / f"a.{suffix}", *codecs, (0, 1), (0, 0.2))
        for suffix, codecs in WITH_SOUND.items()
    ]
    for suffix in ("mov", "avi", "mkv"):
        options = codec_options("libx264", b_frames=3)
        files.append(encode(folder / f"b.{suffix}", cards(24), codec_options=options))
    files.append(encode(folder / "a.gif", cards(4), "gif", "rgb8"))
    files += [encode(folder / "a.h264", cards(8)), animate(folder / "a.webp", cards(4))]
    videos = [(file, file) for file in files]
    for suffix in ("jpg", "png", "webp", "bmp", "tif"):
        (folder / suffix).mkdir()
        Image.fromarray(cards(1, 24, 16)[0]).save(folder / suffix / f"1.{suffix}")
        Image.fromarray(cards(1, 24, 16)[0]).save(folder / suffix / f"2.{suffix}")
        videos.append((folder / suffix, folder / suffix / f"1.{suffix}"))
    return [(video, file, file.read_bytes()) for video, file in videos]


@pytest.mark.filterwarnings("ignore:::PIL")
@given(data=st.data(), damage=st.lists(edits, min_size=1, max_size=6))
def test_damaged_bytes(originals, data, damage):
    video, file, original = originals[data.draw(st.integers(0, len(originals) - 1))]
    content = bytearray(original)
    for place, patch, extra in damage:
        start = int(place * len(content))
        content[start : start + len(patch) + extra] = patch
    file.write_bytes(content)
    with suppress(BadVideo):
        facts = probe(video)
        assert facts.width > 0 and facts.height > 0 and 0 < facts.fps < np.inf
    with suppress(BadVideo):
        reader = open_reader(video, data.draw(st.sampled_from(REQUESTS)))
        assert 0 < reader.seconds <= MAX_SECONDS
        frames = list(reader.at(np.linspace(0, reader.seconds, 5)))
        assert len(frames) == 5
        assert {(frame.shape, frame.dtype.name) for frame in frames} == {(frames[0].shape, "uint8")}
