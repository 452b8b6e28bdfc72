"""One video's frames or 8-bit flow in an HDF5 group, losslessly, each readable on its own.

Each row is stored as its difference from the row above, under Zstandard. On real video that is
smaller than HDF5's own filters, and several times faster.
"""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import h5py
import numpy as np
import zstandard
from numpy.typing import NDArray

from posvc.errors import Damaged

Frame = NDArray[np.uint8]
CHUNK_BYTES = 2**16


def write_frames(group: h5py.Group, frames: Iterable[Frame], seconds: float) -> None:
    """Store at least one frame, all of one shape, as they come."""
    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
    data = group.create_dataset("data", (0,), np.uint8, maxshape=(None,), chunks=(CHUNK_BYTES,))
    offsets = array("q", [0])
    for frame in frames:
        steps = frame.copy()
        steps[1:] -= frame[:-1]
        packed = np.frombuffer(compressor.compress(steps.data), np.uint8)
        offsets.append(offsets[-1] + len(packed))
        data.resize((offsets[-1],))
        data[offsets[-2] :] = packed
    group["offsets"] = np.asarray(offsets)
    group.attrs["shape"] = frame.shape
    group.attrs["seconds"] = seconds


class StoredFrames:
    def __init__(self, group: h5py.Group) -> None:
        self._data = group["data"]
        self._offsets = group["offsets"][()]
        self._shape = tuple(group.attrs["shape"])
        self.seconds = float(group.attrs["seconds"])
        self.length = len(self._offsets) - 1

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        decompressor = zstandard.ZstdDecompressor()
        for index in indices:
            packed = self._data[self._offsets[index] : self._offsets[index + 1]]
            try:
                steps = np.frombuffer(decompressor.decompress(packed), np.uint8)
            except zstandard.ZstdError as error:
                raise Damaged(Path(self._data.file.filename), error) from error
            frame = steps.reshape(self._shape).copy()
            for above, row in pairwise(frame):  # several times faster than np.cumsum down columns
                row += above
            yield frame
