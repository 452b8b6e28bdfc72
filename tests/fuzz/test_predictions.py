"""Whatever a file of predictions holds, it ends in captions for known clips or in a PosvcError."""

from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from posvc.datasets.clips import Listing
from posvc.datasets.predictions import captions_by_clip
from posvc.errors import PosvcError

LISTING = Listing({"val": ["hill"], "test": ["zoo", "video7010"]}, {"zoo": "vid1301"})
PIECES = [
    *b'zoo hill 7010 vid1301 video7010 video caption image_id [ ] { } " : , ; # \xff null'.split(),
    *(b" ", b"\t", b"\n", b"\r\n", b"\0", b"a dog runs\n", b'{"video": "zoo", "caption": "a"}\n'),
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map(b"".join))
def test_any_file(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "predictions"
    path.write_bytes(content)
    with suppress(PosvcError):
        assert set(captions_by_clip(path, LISTING, "test")) <= {"hill", "zoo", "video7010"}
