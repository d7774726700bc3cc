"""A commit's CI as its provider reports it: runs, jobs and steps."""

from datetime import datetime
from typing import Literal

from amdbot.model.base import Id, Value
from amdbot.model.change import Change, PullRequest

JobState = Literal["passed", "failed", "cancelled", "pending", "skipped", "unknown"]
"""Only a local log is `unknown`: it shows neither a failure nor a pass."""

CheckKind = Literal["statuses", "check runs"]

RED_STATES = ("failed", "cancelled")
BRANCH_EVENTS = ("push", "schedule")
"""These test a branch as it is. Other events on it, such as a dispatch or a comment, can check out a PR."""


class Step(Value):
    number: int
    name: str
    conclusion: str | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None


class Annotation(Value):
    level: str
    message: str
    path: str = ""
    line: int = 0


class Job(Value):
    id: Id
    name: str
    state: JobState
    """An unknown conclusion is `failed`."""
    timed_out: bool = False
    """It is `cancelled` because it reached its time limit."""
    url: str | None = None
    attempt: int = 1
    runner: str | None = None
    labels: list[str] = []
    """What it asks of a runner."""
    key: str | None = None
    """Its step's own name in the pipeline's definition, which outlasts a change of its label."""
    blocked: bool = False
    """It is `skipped` because it waits for a person to let it run."""
    soft_failed: bool = False
    """It is red, but its run may pass all the same."""
    has_own_artifacts: bool = False
    """Its provider lists artifacts by job, so its log need not say which are its own."""
    no_log: str | None = None
    """Prose: why it has no log to ask for. Such a job is never judged."""
    summary: str = ""
    """What its check says of it."""
    started_at: datetime | None = None
    completed_at: datetime | None = None
    steps: list[Step] = []
    annotations: list[Annotation] = []

    @property
    def is_broken(self) -> bool:
        return self.state == "failed" or self.timed_out

    @property
    def has_result(self) -> bool:
        return self.state == "passed" or self.is_broken


class Run(Value):
    id: Id
    workflow: str
    workflow_path: str | None = None
    workflow_id: Id = 0
    external: bool = False
    """It is not of the code host's own CI, so none of the host's workflow files defines it."""
    tests_head: bool = False
    """For a PR it tests the head as it is, and no merge with the base, unless a log says otherwise."""
    attempt: int = 1
    event: str = ""
    status: str = "completed"
    conclusion: str | None = None
    sha: str = ""
    base_sha: str | None = None
    """The commit that a merge queue put the change on."""
    branch: str = ""
    head_repo: str = ""
    author: str = ""
    """The owner of the fork, else who caused the run."""
    title: str = ""
    pr: int | None = None
    url: str | None = None
    created_at: datetime | None = None
    started_at: datetime | None = None
    """Of this attempt."""
    completed_at: datetime | None = None
    committed_at: datetime | None = None
    rerun_command: str | None = None
    """A shell command that runs its failed jobs again."""
    rerunnable_until: datetime | None = None
    jobs: list[Job] = []
    earlier_jobs: list[Job] = []
    """Jobs of earlier attempts that really ran then, and that `jobs` does not hold."""
    may_lack_jobs: bool = False
    """Only the jobs that posted a result of their own are known, and nothing says that the others passed."""

    @property
    def series(self) -> tuple[Id, str]:
        """On a branch, a workflow's scheduled runs are kept apart from its others, which may test less."""
        return self.workflow_id, "schedule" if self.event == "schedule" else "push"

    @property
    def revision(self) -> int:
        """Rises each time that it ends anew. Only the code host's own listings count attempts."""
        return int(self.completed_at.timestamp()) if self.external and self.completed_at else self.attempt


class Check(Value):
    """A result that the code host shows on a commit: a commit status, or a check run."""

    name: str
    state: JobState
    url: str | None = None
    details_url: str | None = None
    """Its page at the service that reported it."""
    source: str = ""
    """That service's name."""
    summary: str = ""
    id: Id | None = None
    """Of a check run. A status has no annotations to ask for."""
    started_at: datetime | None = None
    completed_at: datetime | None = None
    run_id: Id | None = None
    """The run that it reports on, once a provider has claimed it."""
    job_id: Id | None = None
    """The job that it reports on, unless it sums up many."""


class Snapshot(Value):
    """One commit's CI at one moment."""

    taken_at: datetime
    scope: Literal["commit", "logs"] = "commit"
    """`logs` is only the logs that a user gave, which cannot show what the rest of CI ran."""
    repo: str | None = None
    url: str | None = None
    """The repository's web address."""
    default_branch: str | None = None
    sha: str | None = None
    committed_at: datetime | None = None
    pr: PullRequest | None = None
    branch: str | None = None
    """With no PR: the branch that the commit is known to be on."""
    change: Change | None = None
    runs: list[Run] = []
    runs_before: list[Run] = []
    """On the default branch: the runs of earlier commits that hold each job's last result, newest first."""
    has_newer_run: bool = False
    """An earlier run or attempt was asked about, and stands in `runs` in place of the newest."""
    partial: bool = False
    """Some runs or jobs could not be listed, or were not asked for."""
    failed_reads: list[str] = []
    """Prose: what the provider has but did not give, or gave out of date. Asking again may help."""
    denied: list[CheckKind] = []
    """The token may not read these results of the commit, and any of them may be red."""
    checks: list[Check] = []
    """Those that are no jobs under their own names. They matter only where they are required."""
    required_checks: list[str] | None = None
    """None when branch protection could not be read."""
    notes: list[str] = []
    example: str | None = None
    """Says what was made up, for a snapshot that is not a real run's."""

    @property
    def jobs(self) -> dict[Id, Job]:
        return {job.id: job for run in self.runs for job in run.jobs}

    @property
    def on_default_branch(self) -> bool:
        return self.pr is None and self.branch is not None and self.branch == self.default_branch

    @property
    def is_superseded(self) -> bool:
        """The PR has a newer commit, run or attempt than this."""
        return self.pr is not None and (self.has_newer_run or self.sha != self.pr.head_sha)

    @property
    def unseen_results(self) -> list[CheckKind]:
        """Those of `denied` that keep CI from counting as complete.

        A fine-grained token cannot be given check runs. So they count only if the host tells of a check that
        has not passed, and none is in sight.
        """
        is_hinted = self.pr is not None and self.pr.has_unpassed_check and self.sha == self.pr.head_sha
        in_sight = any(job.state not in ("passed", "skipped") for job in self.jobs.values())
        return [kind for kind in self.denied if kind == "statuses" or (is_hinted and not in_sight)]

    @property
    def title(self) -> str | None:
        """The PR's, or else the commit's after its branch."""
        if self.pr:
            return self.pr.title
        commits = self.change.commits if self.change and self.scope == "commit" else []
        own = [commit.title for commit in commits if commit.sha == self.sha]
        return ": ".join(filter(None, [self.branch, *own])) or None

    @property
    def page(self) -> str | None:
        """The address of what was asked about."""
        if self.pr:
            return self.pr.url
        run_url = next((run.url for run in self.runs), None)
        return (self.change_url or run_url) if self.branch or not self.runs else run_url

    @property
    def change_url(self) -> str | None:
        """The page that shows what was judged: the PR's files, the commit, or a comparison."""
        change = self.change
        if self.pr:
            return f"{self.pr.url}/files"
        if not (self.url and change and change.base_sha and change.commits):
            return None
        if len(change.commits) == 1:
            return f"{self.url}/commit/{self.sha}"
        return f"{self.url}/compare/{change.base_sha}...{self.sha}"
