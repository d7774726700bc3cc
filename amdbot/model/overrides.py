"""What people have told the bot about failures: known issues, and disputed verdicts."""

from datetime import datetime, timedelta
from typing import Literal

from amdbot.model.base import Value
from amdbot.model.failure import Failure, LogReading
from amdbot.model.identity import TestId


class Issue(Value):
    number: int
    title: str
    body: str
    url: str
    open: bool
    is_pull: bool


class Override(Value):
    key: str
    platform: str
    by: str
    url: str
    """Of the comment that asked for it."""
    at: datetime
    ended_at: datetime | None = None

    @property
    def changed_at(self) -> datetime:
        """Of two copies, the one that changed last is right."""
        return self.ended_at or self.at


class KnownIssue(Override):
    """One test with one error, tied to an issue."""

    test: TestId
    reading: LogReading
    """Of the log in which it was seen, with that one failure alone."""
    issue: int
    issue_url: str
    expires_at: datetime
    ending: Literal["closed", "withdrawn", "renewed"] | None = None

    @property
    def failure(self) -> Failure:
        return self.reading.failures[0]

    def in_force(self, now: datetime) -> bool:
        return self.ending is None and now < self.expires_at

    def within(self, days: int) -> "KnownIssue":
        """The profile may allow fewer days than when it was recorded."""
        return self.model_copy(update={"expires_at": min(self.expires_at, self.at + timedelta(days=days))})


class Dispute(Override):
    """Someone says that the verdict on one failure of a PR is wrong."""

    pr: int
    fingerprint: str
    tests: list[TestId] = []
    related: Literal["likely", "unlikely"]
    """The verdict that is disputed."""

    def is_about(self, platform: str, failure: Failure) -> bool:
        """A test's error may be worded otherwise on the next run, which must not end the dispute."""
        is_alike = failure.fingerprint == self.fingerprint or not set(self.tests).isdisjoint(failure.tests)
        return self.ended_at is None and platform == self.platform and is_alike
