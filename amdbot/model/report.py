"""The report, as the JSON gives it."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from amdbot.model.advice import Opinion, Usage
from amdbot.model.base import Id, Value
from amdbot.model.base_logs import FixedCause
from amdbot.model.ci import JobState
from amdbot.model.experiments import Experiment
from amdbot.model.failure import Failure
from amdbot.model.merge_gate import MergeGate
from amdbot.model.reasons import Reason
from amdbot.model.source import PortabilityFinding
from amdbot.model.suspects import Suspect

Related = Literal["likely", "possibly", "unlikely", "unknown"]
Verdict = Literal["pr_caused", "needs_review", "incomplete", "unrelated", "green"]


class SmokeResult(Value):
    name: str
    status: Literal["pending", "pass", "fail", "could_not_run"]
    sha: str
    text: str = ""
    """Prose: toolchain, target, how far it ran, and the first failure."""
    url: str | None = None


class JudgedFailure(Failure):
    related: Related = "unknown"
    reasons: list[Reason] = []
    """The one that decided comes first."""
    reproduce: str | None = None
    """A shell command."""
    opinion: Opinion | None = None
    since_base: Literal["new", "still failing"] | None = None
    """With base logs: whether one of them has its cause."""
    suspects: list[Suspect] = []
    """With `explain --suspects`: every commit of the range, the likeliest cause first."""


class JobReport(Value):
    name: str
    related: Related = "unknown"
    failures: list[JudgedFailure] = []
    state: JobState = "failed"
    id: Id = 0
    run_id: Id = 0
    workflow: str = ""
    group: str = ""
    url: str | None = None
    required: bool = False
    problem: str | None = None
    """Prose: why there is nothing to judge."""
    folded_under: list[Id] = []
    """For a cascade, the ids of the jobs at its root."""
    rollup: bool = False
    """A cascade that only waits for other jobs, or sums them up."""


class JobLink(Value):
    id: Id
    name: str
    url: str | None = None


class Row(Value):
    """One cause: the jobs that failed of it, and the cascades that followed."""

    related: Related
    jobs: list[JobLink]
    cascades: list[JobLink] = []
    rollups: list[JobLink] = []
    """Red jobs that only wait for these, or sum them up."""
    failure: JudgedFailure | None = None
    """None for a job with nothing to judge, where `problem` says why."""
    problem: str | None = None
    required: bool = False


class Group(Value):
    name: str
    title: str
    failures: int = 0
    """Red jobs, less the waiters and roll-ups that only report on others."""
    likely: int = 0
    passed: int = 0
    pending: int = 0
    skipped: int = 0
    cancelled: int = 0
    rows: list[Row] = []


class Coverage(Value):
    """What became of a test of a changed file, on one kind of hardware."""

    path: str
    test: str | None = None
    how: Literal["changed", "imports", "selects", "named", "declared"] | None = None
    via: str = ""
    """Prose, for a link by name: what the test does, such as "sets `--backend fast`"."""
    hardware: str = ""
    status: Literal[
        "passed", "failed", "skipped", "not_reached", "queued", "disabled", "nightly_only", "none_found",
        "not_run", "unknown",
    ]  # fmt: skip
    detail: str = ""
    url: str | None = None


class Summary(Value):
    """The three-line verdict, in prose."""

    fault: str
    completeness: str
    merge: str


class NextStep(Value):
    kind: Literal["fix", "label", "ready", "merge_base", "rerun", "wait", "approve", "inspect", "none"]
    text: str
    """Prose."""
    command: str | None = None
    url: str | None = None


class EarlierFailure(Value):
    job: str
    fingerprint: str
    related: Related


class Report(Value):
    schema_: int = Field(1, alias="schema")
    verdict: Verdict
    summary: Summary
    next_step: NextStep
    generated_at: datetime
    repo: str | None = None
    pr: int | None = None
    title: str | None = None
    url: str | None = None
    sha: str | None = None
    committed_at: datetime | None = None
    example: str | None = None
    jobs: list[JobReport] = []
    """Every job that did not pass, the worst first. For local logs, one for each in the order given."""
    groups: list[Group] = []
    tested: str | None = None
    """Prose: whether the changed code ran."""
    coverage: list[Coverage] = []
    coverage_warnings: list[str] = []
    since_last: list[str] = []
    """Prose: what changed since the last report."""
    fixed: list[FixedCause] = []
    """With base logs: the causes that only they have."""
    unsettled: list[EarlierFailure] = []
    """Failures of earlier reports whose jobs have not passed since. The next report is held against them."""
    portability: list[PortabilityFinding] = []
    smoke: list[SmokeResult] = []
    experiments: list[Experiment] = []
    suggestions: list[str] = []
    """Prose: smoke jobs that fit."""
    unjudged: list[str] = []
    """The names of the red jobs, runs and required checks that have no verdict."""
    awaited: list[str] = []
    """The required checks that are no jobs of the commit and have no result."""
    merge_gates: list[MergeGate] = []
    """Where the profile has a merge gate: the head commit's, and then the merge queue's."""
    failed_reads: list[str] = []
    """Prose: what could not be fetched this time, or came out of date. Asking again may help."""
    notes: list[str] = []
    """Prose: what could not be looked up."""
    usage: Usage | None = None
    bot: str | None = None
    """The mention that the bot answers to, if it made this report."""
