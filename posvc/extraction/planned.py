"""Making sure that what a job stores comes from the video that its name promises."""

from posvc.datasets.clips import DRAWN, Video
from posvc.errors import PosvcError
from posvc.store.digests import Digests

_digests = Digests()


def check_unchanged(video: Video) -> None:
    """After the video was read, and before anything is stored of it, even that it is bad."""
    if not (video.path and video.content) or video.content.startswith(DRAWN):
        return
    if _digests.content(video.path) != video.content:
        raise PosvcError(
            f"{video.path} has changed since this run was planned. Once it stays as it is, run "
            "the same command again. The finished work is kept."
        )
