"""All that a user may ask of a video's captions. Checking it needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass

from posvc.errors import PosvcError
from posvc.inference.request import Request, parse_request
from posvc.settings.search import WIDEST_BEAM, SearchSettings
from posvc.text.tagging import words

MOST_BEST = 100
MOST_INCLUDED = 10  # words
LONGEST_SPAN = 10.0  # seconds that one timed caption is written from, unless the user says
LEAST_LONGEST = 0.1


@dataclass(frozen=True)
class Options:
    request: Request
    beam: int | None
    n_best: int | None
    include: tuple[tuple[str, ...], ...]  # phrases, as words

    @property
    def several(self) -> bool:
        """Whether a video may get more than one caption."""
        return bool(self.n_best or self.request.diverse)

    def search(self, usual: SearchSettings) -> SearchSettings:
        """Only beam search has a width, ranks captions and can be held to words."""
        if not (self.beam or self.n_best or self.include):
            return usual
        return SearchSettings(max(self.beam or usual.beam, self.n_best or 1), usual.max_words)


def parse_options(
    pos: str | None = None,
    *,
    replace: Sequence[str] = (),
    insert: Sequence[str] = (),
    strict: bool = False,
    diverse: int | None = None,
    beam: int | None = None,
    n_best: int | None = None,
    include: str | Sequence[str] = (),
) -> Options:
    request = parse_request(pos, replace, insert, strict, diverse)
    if beam is not None and beam not in range(1, WIDEST_BEAM + 1):
        raise PosvcError(f"Ask for a beam of 1 to {WIDEST_BEAM:,}, not {beam}.")
    if n_best is not None and n_best not in range(1, MOST_BEST + 1):
        raise PosvcError(f"Ask for the 1 to {MOST_BEST} best captions, not {n_best}.")
    phrases = _phrases([include] if isinstance(include, str) else include)
    if diverse and (n_best or phrases):
        raise PosvcError(
            "Diverse captions are chosen by their syntax alone. "
            "Leave out either --diverse, or --n-best and --include."
        )
    return Options(request, beam, n_best, phrases)


def check_timed(options: Options, longest: float) -> None:
    if options.several:
        raise PosvcError("Each span gets one timed caption. Leave out --n-best and --diverse.")
    if not longest >= LEAST_LONGEST:
        raise PosvcError(f"The longest span must be {LEAST_LONGEST} s or more, not {longest:g} s.")


def _phrases(written: Sequence[str]) -> tuple[tuple[str, ...], ...]:
    """Split into words as training captions are."""
    for text in written:
        if not words(text):
            raise PosvcError(f"There is no word to include in {text!r}. Give one such as 'dog'.")
    phrases = tuple(dict.fromkeys(map(words, written)))
    if sum(map(len, phrases)) > MOST_INCLUDED:
        raise PosvcError(f"A caption can be held to {MOST_INCLUDED} words at most. Include fewer.")
    return phrases
