"""What history says about a failure."""

from datetime import datetime
from typing import Literal

from amdbot.model.base import Id, Value
from amdbot.model.change import Commit
from amdbot.model.failure import LogReading
from amdbot.model.identity import TestId
from amdbot.model.overrides import Dispute, KnownIssue


class PastResult(Value):
    """One job elsewhere in which a test, or the job as a whole, passed or failed."""

    outcome: Literal["passed", "failed"]
    test: TestId | None = None
    fingerprint: str | None = None
    value: float | None = None
    """The measured value of a threshold failure."""
    given_as_base: bool = False
    """From a log that the user says is the base branch's."""
    job_id: Id = 0
    job: str = ""
    run_id: Id = 0
    attempt: int = 1
    event: str = ""
    sha: str = ""
    branch: str = ""
    head_repo: str = ""
    author: str = ""
    pr: int | None = None
    runner: str | None = None
    image: str | None = None
    at: datetime | None = None
    """When its run was created, which dates the code that it tested."""
    url: str | None = None


class HistoryFacts(Value):
    past_results: dict[Id, list[PastResult]] = {}
    """By failed job: the results of its failing tests and fingerprints on its platform, newest first."""
    readings: dict[Id, LogReading] = {}
    """By the job of a past result: as much of what its log said as a comparison needs."""
    base_commits: dict[Id, str] = {}
    """By failed job: the base commit that it tested the change on. It is missing where that is not known."""
    changed_paths: dict[str, list[str]] = {}
    """By `commit..commit` on the base branch, or by another PR's head. Only whole lists are here."""
    commits: dict[str, list[Commit]] = {}
    """By another PR's head: its commits that the base branch lacks, which show whether it is stacked."""
    trackers: dict[str, str] = {}
    """By workflow: the address of its tracker issue."""
    known_issues: list[KnownIssue] = []
    """Of the failing tests, newest first, with those that have ended."""
    named_issues: list[int] = []
    """Those of the known issues that the PR says it fixes."""
    disputes: list[Dispute] = []
    """Of this PR, with those that were withdrawn."""
    failed_reads: list[str] = []
    """Prose: what could not be fetched of the base branch or the trees. Asking again may help."""
    notes: list[str] = []
