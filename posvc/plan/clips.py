"""A dataset's videos, in shards."""

import json
import zlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from posvc.datasets.clips import Video
from posvc.files import digest, to_json


@dataclass(frozen=True)
class Shard:
    """A dozen jobs read each shard, so what they need of it is worked out once."""

    videos: list[Video]

    @cached_property
    def as_data(self) -> object:
        return json.loads(to_json(self.videos))

    @cached_property
    def identity(self) -> str:
        """Which videos and segments it holds, wherever their files lie."""
        return digest([(video.id, video.segments) for video in self.videos], 24)


def shard_videos(videos: list[Video], count: int) -> dict[str, Shard]:
    """A video's shard depends on its id alone, so adding one disturbs no other shard."""
    shards = defaultdict(list)
    for video in videos:
        shards[f"{zlib.crc32(video.id.encode()) % count:03}-of-{count:03}"].append(video)
    return {name: Shard(shards[name]) for name in sorted(shards)}
