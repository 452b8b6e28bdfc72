"""What a tagging library has to provide."""

from collections.abc import Callable, Iterable, Sequence

TagPairs = list[tuple[str, str]]  # for each word, its Penn tag and its universal tag
Backend = Callable[[Sequence[Sequence[str]]], Iterable[TagPairs]]
