"""The search for the commit that broke the default branch, and its runs."""

from datetime import datetime
from typing import Literal

from amdbot.model.base import Id, Value
from amdbot.model.change import Commit
from amdbot.model.identity import TestId


class Probe(Value):
    """One run of the failing job at one commit."""

    sha: str
    state: Literal["planned", "running", "passed", "failed", "inconclusive"]
    """Only the break's own failure is `failed`."""
    number: int = 0
    """Tells it from other runs at the commit. It is 0 where no run was needed."""
    why: str = ""
    """Prose: what made it inconclusive, or made a run needless."""
    run_id: Id | None = None
    url: str | None = None
    at: datetime | None = None
    changes: list[str] = []
    """Prose, for a failure: how its image and packages differ from those of the last green job."""


class Asker(Value):
    """A comment that asked for a search. Its reply is kept current."""

    pr: int
    key: str


class Bisection(Value):
    cause: str
    """The break's key."""
    fingerprint: str
    summary: str
    """Prose."""
    workflow: str
    job: str
    tests: list[TestId]
    whole_job: bool
    """The probes run all of the job, and not only `tests`."""
    green_sha: str
    red_sha: str
    commits: list[Commit]
    """The suspects, the oldest first."""
    prior: list[float]
    """The chance, before any run, of a changed environment, of each commit, and of a flake."""
    state: Literal["running", "culprit", "environment", "flake", "undecided", "stopped"] = "running"
    """A search that is `stopped` goes on when someone asks again."""
    text: str = ""
    """Prose: the answer, or how the search stands."""
    confidence: float = 0
    culprit: Commit | None = None
    pr: int | None = None
    """The merged PR that brought the culprit."""
    probes: list[Probe] = []
    counted_from: int = 0
    """The probes before this one are of a way to run the job that was given up."""
    askers: list[Asker] = []

    @property
    def shas(self) -> list[str]:
        """The green commit, and then the suspects."""
        return [self.green_sha, *(commit.sha for commit in self.commits)]

    @property
    def is_answered(self) -> bool:
        return self.state in ("culprit", "environment", "flake")

    @property
    def runs(self) -> int:
        return sum(probe.run_id is not None for probe in self.probes)
