"""The answers that history gives about the health of CI."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from amdbot.config import knowledge
from amdbot.history.schema import LOCAL
from amdbot.model import Commit, Id, TestId, Value, Verdict
from amdbot.model.bisection import Bisection
from amdbot.model.suspects import Suspect

LEAD_SHARE = 0.02

CellState = Literal["failed", "flaked", "passed", "skipped", "no_result"]


def page_url(url: str | None, page: str, *names: object) -> str | None:
    """A page of the repository that a run's or a job's address belongs to. None for an unknown site."""
    for site in knowledge("links")["sites"]:
        repository, found, _ = (url or "").rpartition(site["runs"])
        if found:
            return f"{repository}{site[page].format(*names)}"
    return None


class TestedCommit(Value):
    """With the time and address of a run or job that tested it."""

    sha: str
    """Empty for a recorded night whose commit is not known."""
    title: str
    at: datetime
    url: str | None
    run_id: Id

    @property
    def is_local(self) -> bool:
        """`explain --record` made its run, so no provider knows it."""
        return str(self.run_id).startswith(f"{LOCAL}-")


class Seen(TestedCommit):
    """One job of one run."""

    job_id: Id
    image: str | None


class Affected(Value):
    workflow: str
    platform: str
    platform_id: int
    tests: list[str]
    """Empty when the job fails outside its tests."""


class ImageChange(Value):
    before: str
    after: str


class HeldPullRequest(Value):
    number: int | None
    """GitHub does not give it for a run from a fork, so it is unknown until a triage or a sync asks."""
    title: str
    author: str
    url: str | None
    """The job that failed."""
    run_id: Id


class Ranking(Value):
    """The commits after the last green up to the first red, the likeliest cause first."""

    suspects: list[Suspect]
    waiting: list[Commit]
    """Those that the request budget left for the next sync."""
    note: str | None = None
    """Prose: what the ranking lacks."""
    order: tuple[str, ...] = ()
    """The suspects' shas along the branch, the oldest first. Empty unless they are the whole range."""
    paths: dict[str, list[str]] = Field(default_factory=dict)
    """By a suspect's sha: the files whose owners should hear of it."""

    @property
    def leads(self) -> list[Suspect]:
        """The suspects that some reason points at, less those that the others leave next to no chance."""
        least = max((suspect.chance for suspect in self.suspects), default=0) * LEAD_SHARE
        return [s for s in self.suspects if s.chance >= least and any(r.points == "at_pr" for r in s.reasons)]

    @property
    def others(self) -> list[Suspect]:
        leads = {suspect.commit.sha for suspect in self.leads}
        return [suspect for suspect in self.suspects if suspect.commit.sha not in leads]


class Break(Value):
    """A cause that main still fails of."""

    key: str
    """The fingerprint, with the platform where that says too little alone."""
    fingerprint: str
    summary: str
    """Prose."""
    headline: str
    affected: list[Affected]
    first: Seen
    last: Seen
    runs: int
    last_green: Seen | None
    hidden_by: str | None = None
    """Prose: what its tests failed of last, where that is something else. They have not passed."""
    stale_days: int | None = None
    """The age of its last failure, when that is too old to speak for today."""
    image_change: ImageChange | None
    held: list[HeldPullRequest]
    """The PRs, not known to be closed, whose newest run was made since the break began and fails of it."""
    doubt: Literal["flaky", "runner"] | None
    """Why a break that is only a run or two old may be none."""
    ranking: Ranking | None
    bisection: Bisection | None = None

    @property
    def has_commits(self) -> bool:
        """The commits of its last green run and of its first red one are both known."""
        return bool(self.last_green and self.last_green.sha and self.first.sha)

    @property
    def range_url(self) -> str | None:
        green = self.last_green
        return (
            page_url(self.first.url, "compare", green.sha, self.first.sha)
            if green and self.has_commits
            else None
        )

    @property
    def tests(self) -> list[str]:
        return sorted({test for each in self.affected for test in each.tests})

    def narrowed_to(self, test: TestId) -> "Break":
        """With only that test, its cases and its file, under which a crash is filed, in `affected`."""

        def is_own(name: str) -> bool:
            return name in (test, test.file) or name.startswith(f"{test}::")

        places = [
            each.model_copy(update={"tests": list(filter(is_own, each.tests))}) for each in self.affected
        ]
        return self.model_copy(update={"affected": [each for each in places if each.tests]})


class Unexplained(Value):
    """A platform that is red on main, with no log to say why."""

    workflow: str
    platform: str | None
    """None when the run failed before any job started, as with a mistake in the workflow's file."""
    last: TestedCommit


class Flake(Value):
    workflow: str
    platform: str
    test: str | None
    """None for a job that fails outside its tests."""
    hours: float
    reruns: int
    """Failures that another attempt of the same run did not repeat."""
    retries: int
    """Passes that took a retry within the job."""
    flips: int
    """Failures on main that went away within a run or two."""
    runs: int
    headline: str | None
    """Of its commonest error. None if it only ever passed on a retry."""
    last: Seen
    platform_id: int = 0
    fingerprint: str | None = None
    error_url: str | None = None
    """The newest log with that error."""
    error_count: int = 0
    on_main: int = 0
    """How often it showed on main."""


class RunnerRecord(Value):
    """A sick runner's counts are of the jobs that show it to be sick, and another's of the whole window."""

    name: str
    jobs: int
    failed: int
    peer_jobs: int
    """What other runners ran on the same platforms. It is 0 for a runner that is alone on its own."""
    peer_failed: int
    expected: float
    """How many of its jobs would have failed at its peers' rates."""
    chance: float | None
    """Of so many failures on a runner like its peers. None unless that is what makes it sick."""
    sick: bool
    recovered: bool
    """It was sick within the window."""
    fault: str | None
    """What its last jobs all failed of, where that is the machine itself."""
    since: datetime | None
    """The first failure that is counted against a sick runner."""
    first_sick_at: datetime | None = None
    """The first failure that was counted against it, whether or not it has recovered."""
    last_sick_at: datetime | None = None
    """Of a sick runner its last job, and of a recovered one the last failure that was counted against it."""
    last_at: datetime
    platforms: list[str]

    def was_sick(self, at: datetime) -> bool:
        return bool(
            self.first_sick_at and self.last_sick_at and self.first_sick_at <= at <= self.last_sick_at
        )


class RunnerFailure(Value):
    fingerprint: str
    """Of the newest."""
    summary: str
    count: int
    url: str | None


class Cell(Value):
    state: CellState
    url: str | None = None
    cause: str | None = None
    fingerprint: str | None = None
    """In a platform's own row, only of a failure outside its tests."""


class GridRow(Value):
    test: str | None
    """None for the platform as a whole."""
    cells: list[Cell | None]


class PlatformGrid(Value):
    id: int
    platform: str
    rows: list[GridRow]
    more: int
    """Tests that there was no room for."""


class Grid(Value):
    workflow: str
    columns: list[TestedCommit]
    """The newest commit first."""
    platforms: list[PlatformGrid]


class Point(Value):
    value: float
    threshold: float | None
    failed: bool
    sha: str
    at: datetime
    url: str | None


class Figure(Value):
    workflow: str
    platform: str
    test: str
    name: str
    points: list[Point]
    """The oldest first."""


class ReportLine(Value):
    pr: int
    title: str | None
    verdict: Verdict
    sha: str | None
    at: datetime


class Entry(Value):
    """One result of a search."""

    at: datetime
    outcome: str
    workflow: str
    job: str
    test: str | None
    fingerprint: str | None
    error: str | None
    on_main: bool
    event: str
    branch: str
    pr: int | None
    sha: str
    attempt: int
    runner: str | None
    url: str | None
