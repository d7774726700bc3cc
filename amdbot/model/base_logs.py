"""The logs that a user gives as the base branch's, and what has changed since them."""

from amdbot.model.base import Value
from amdbot.model.failure import Failure


class BaseLog(Value):
    job: str
    """The name of the job that it is compared with."""
    failures: list[Failure]


class FixedCause(Value):
    """It is in no log now, and the jobs that had it show no failure."""

    jobs: list[str]
    failure: Failure
