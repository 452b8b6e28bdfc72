"""Work ahead of a loop, in a thread, so that decoding or a GPU need not wait for its body."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def prefetch(items: Iterator[T], ahead: int) -> Iterator[T]:
    """Yield `items`, none of which may be None. An error arrives in its place in the order."""
    loader = ThreadPoolExecutor(max_workers=1, thread_name_prefix="posvc-loader")
    try:
        coming = deque(loader.submit(next, items, None) for _ in range(ahead))
        while (item := coming.popleft().result()) is not None:
            coming.append(loader.submit(next, items, None))
            yield item
    finally:
        loader.shutdown(cancel_futures=True)
