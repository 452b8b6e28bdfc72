"""Making sure that what a job stores comes from the video that its name promises."""

from posvc.datasets.clips import DRAWN, Video
from posvc.store.digests import Digests, check_as_planned

_digests = Digests()


def check_unchanged(video: Video) -> None:
    """After the video was read, and before anything is stored of it, even that it is bad."""
    if video.path and video.content and not video.content.startswith(DRAWN):
        check_as_planned({video.path: video.content}, _digests)
