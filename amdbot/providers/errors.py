"""The ways in which a call to a provider fails, by what the caller can do about it."""

from collections.abc import Callable
from typing import TypeVar

from amdbot.errors import AmdbotError

T = TypeVar("T")


class Refused(AmdbotError):
    """The provider said no, and would again. `status` is the HTTP status that says why, if one does."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Temporary(AmdbotError):
    """A failure that may pass: a 5xx, the network or a rate limit. A write may have taken effect."""

    def __init__(self, message: str, retry_after: float = 0, status: int = 0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


class RateLimited(Temporary):
    """Nothing can be asked for `retry_after` seconds. The request had no effect."""


class BudgetSpent(AmdbotError):
    """The caller's own limit on requests was reached."""


class NoLog(Refused):
    """Its message is prose that says why a job's log cannot be had, and what would help."""


class RunInProgress(Refused):
    """A run can be rerun only once it has ended."""


def tolerating(read: Callable[[], T]) -> T | Refused | Temporary:
    """The result, or the failure of this one read. What would stop every other read too is raised."""
    try:
        return read()
    except RateLimited:
        raise
    except (Refused, Temporary) as error:
        return error


def is_denied(error: Exception) -> bool:
    """The token may not read it, so for this token it is absent, and asking again is no use."""
    return isinstance(error, Refused) and error.status == 403


def unless_missing(call: Callable[[], T]) -> T | None:
    try:
        return call()
    except Refused as error:
        if error.status == 404:
            return None
        raise
