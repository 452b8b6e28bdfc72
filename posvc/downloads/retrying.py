"""Trying again on a bad network: after longer and longer waits, or when the server says."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

T = TypeVar("T")

TRIES = 7  # with waits of 1 to 32 seconds between them
TRIES_UNANSWERED = 3  # A machine with no network should learn that soon.
LONGEST_WAIT_SECONDS = 900
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)


def patiently(attempt: Callable[[], T], subject: str, has_answered: bool = False) -> T:
    """Raises the last error once trying again is of no use.

    `has_answered` says that the server was reached a moment ago, so silence is likely to pass.
    """

    def wait(state: RetryCallState) -> float:
        return max(2.0 ** (state.attempt_number - 1), _asked_wait(_error(state)))

    def stop(state: RetryCallState) -> bool:
        nonlocal has_answered
        has_answered |= _reply(_error(state)) is not None
        tries = TRIES if has_answered else TRIES_UNANSWERED
        return state.attempt_number >= tries or wait(state) > LONGEST_WAIT_SECONDS

    def say(state: RetryCallState) -> None:
        notice = f"{subject}: {reason(_error(state))}. Trying again in {wait(state):.0f} s."
        print(f"posvc: {notice}", file=sys.stderr, flush=True)

    retry = retry_if_exception(_may_pass)
    return Retrying(retry=retry, wait=wait, stop=stop, before_sleep=say, reraise=True)(attempt)


def reason(error: BaseException) -> str:
    if (reply := _reply(error)) is None:
        return str(error).strip().partition("\n")[0] or type(error).__name__
    later = f", and asks for a wait of {wait:,.0f} s" if (wait := _asked_wait(error)) else ""
    return f"the server answers {reply.status_code}{later}"


def _may_pass(error: BaseException) -> bool:
    """By what it is not: the hub's errors depend on its version, its HTTP library and Xet."""
    if (reply := _reply(error)) is not None:
        return reply.status_code in _PASSING_STATUSES
    is_the_disks = isinstance(error, OSError) and error.errno is not None
    return isinstance(error, Exception) and not (is_the_disks or isinstance(error, ValueError))


def _asked_wait(error: BaseException) -> float:
    """Retry-After holds seconds or a date."""
    if (reply := _reply(error)) is None:
        return 0
    try:
        return Retry().parse_retry_after(reply.headers.get("Retry-After", "0"))
    except InvalidHeader:
        return 0


def _reply(error: BaseException) -> Any:
    """The server's refusal, as requests or the hub's client has it. The latter may wrap it."""
    replies = (getattr(each, "response", None) for each in (error, error.__cause__))
    return next((reply for reply in replies if reply is not None), None)


def _error(state: RetryCallState) -> BaseException:
    error = state.outcome.exception() if state.outcome else None
    assert error is not None
    return error
