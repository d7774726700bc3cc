"""Buildkite's builds and jobs as the model's runs and jobs."""

import re
from collections import Counter, defaultdict
from datetime import datetime
from itertools import dropwhile
from typing import Annotated, Any

from pydantic import AliasChoices, AliasPath, Field

from amdbot.model import RED_STATES, Annotation, Job, JobState, Run, Value
from amdbot.providers.buildkite.links import Link, Pipeline
from amdbot.providers.repositories import name_in

ORDER_KEY = "amdbot-order"
"""In the `meta_data` of a build that amdbot started."""

_NEVER_RAN = ("skipped", "broken", "waiting_failed", "unblocked_failed", "blocked", "blocked_failed")
_GOING = (
    "pending", "waiting", "limited", "limiting", "platform_limited", "platform_limiting", "scheduled",
    "reserved", "assigned", "accepted", "running", "canceling", "timing_out", "unblocked",
)  # fmt: skip
_STATES: dict[str | None, JobState] = {
    "passed": "passed",
    "canceled": "cancelled",
    "timed_out": "cancelled",
    **dict.fromkeys(_NEVER_RAN, "skipped"),
    **dict.fromkeys((*_GOING, None), "pending"),
}
_NEVER_STARTED = ("agent_refused", "agent_incompatible", "process_run_error", "stack_error")
_CONCLUSIONS = {
    "passed": "success",
    "blocked": "success",
    "failed": "failure",
    "waiting_failed": "failure",
    "canceled": "cancelled",
    "skipped": "skipped",
    "not_run": "skipped",
}
# A build that a person or a program asked for may be of any commit, whatever branch it names.
_EVENTS = {"webhook": "push", "schedule": "schedule"}


_Uuid = Annotated[str, Field(pattern=r"^[0-9A-Za-z][0-9A-Za-z_-]{0,63}$")]
"""It goes into paths."""


class Upload(Value):
    """An artifact."""

    id: _Uuid
    path: str
    file_size: int = 0
    state: str


class BuildJob(Value):
    id: _Uuid
    type: str = "script"
    name: str | None = None
    command: str | None = None
    state: str | None = None
    passed: bool | None = None
    """The web site gives this, with the state `finished`."""
    step_key: str | None = None
    step_id: str | None = Field(None, validation_alias=AliasChoices(AliasPath("step", "id"), "step_uuid"))
    agent_name: str | None = Field(None, validation_alias=AliasPath("agent", "name"))
    agent_query_rules: list[str] | None = None
    soft_failed: bool | None = None
    exit_status: int | None = None
    signal_reason: str | None = None
    retried_in_job_id: str | None = None
    retried: bool | None = None
    parallel_group_index: int | None = None
    parallel_group_total: int | None = None
    matrix: Any = None
    triggered_url: str | None = Field(None, validation_alias=AliasPath("triggered_build", "web_url"))
    started_at: datetime | None = None
    finished_at: datetime | None = None


class Build(Value):
    """As the API gives it, or the web site."""

    number: int
    state: str
    commit: str = Field(validation_alias=AliasChoices("commit", "commit_id"))
    branch: str = Field("", validation_alias=AliasChoices("branch", "branch_name"))
    blocked: bool | None = None
    message: str | None = None
    source: str | None = "webhook"
    web_url: str | None = None
    pr: int | None = Field(None, validation_alias=AliasPath("pull_request", "id"))
    pr_repository: str | None = Field(None, validation_alias=AliasPath("pull_request", "repository"))
    repository: str | None = Field(None, validation_alias=AliasPath("pipeline", "repository"))
    meta_data: dict[str, Any] | None = None
    created_at: datetime | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None
    jobs: list[BuildJob] = Field(default_factory=list)

    def is_of(self, repo: str) -> bool:
        """One token may serve many repositories, and none may have another's logs quoted."""
        return (name_in(self.repository or "") or repo).lower() == repo.lower()

    @property
    def order(self) -> str | None:
        """Of a build that amdbot started. Any job can set `meta_data`, but not how its build came about."""
        key = (self.meta_data or {}).get(ORDER_KEY)
        return str(key) if key and self.source == "api" and not self.pr else None


def run_of(build: Build, pipeline: Pipeline, site: str, repo: str) -> Run:
    link = Link(pipeline, build.number)
    site = link.site_in(build.web_url) or site
    jobs, earlier = jobs_of(build.jobs, link, site, is_held=bool(build.blocked) or build.state == "blocked")
    states = {job.state for job in jobs}
    conclusion = _CONCLUSIONS.get(build.state)
    if build.blocked and jobs and "pending" not in states:  # A block step can leave it `running` for ever.
        is_red = any(job.state in RED_STATES and not job.soft_failed for job in jobs)
        conclusion = conclusion or ("failure" if is_red else "success")
    return Run(
        id=link.run_id,
        workflow=pipeline.name,
        workflow_id=pipeline.id,
        external=True,
        tests_head=True,
        attempt=1 + len(earlier),
        status="completed" if conclusion else "in_progress",
        conclusion=conclusion,
        sha=build.commit,
        title=(build.message or "").partition("\n")[0],
        url=f"{site}/{link.page}",
        created_at=build.created_at,
        started_at=build.started_at,
        completed_at=build.finished_at,
        jobs=jobs,
        earlier_jobs=earlier,
        **_place(build, repo),
    )


def _place(build: Build, repo: str) -> dict[str, Any]:
    owner, _, branch = build.branch.rpartition(":")  # A fork's branch may come with its owner.
    if queued := re.fullmatch(r"gh-readonly-queue/.+/pr-\d+-([0-9a-f]{40})", branch):
        return {"event": "merge_group", "branch": branch, "head_repo": repo, "base_sha": queued[1]}
    if build.pr or owner:
        head_repo = name_in(build.pr_repository or "") or (
            f"{owner}/{repo.partition('/')[2]}" if owner else repo
        )
        author = head_repo.partition("/")[0] if head_repo.lower() != repo.lower() else ""
        return {
            "event": "pull_request",
            "branch": branch,
            "head_repo": head_repo,
            "author": author,
            "pr": build.pr,
        }
    return {
        "event": _EVENTS.get(build.source or "", "workflow_dispatch"),
        "branch": branch,
        "head_repo": repo,
    }


def jobs_of(
    listed: list[BuildJob], build: Link, site: str, *, is_held: bool = False
) -> tuple[list[Job], list[Job]]:
    """The latest attempts, and those that were retried. `is_held` says that a block step holds the build."""
    steps = [job for job in listed if job.type in ("script", "trigger")]
    latest = _latest(steps)
    is_held = is_held and all(job.state == "waiting" or _state(job) != "pending" for job in latest)
    before = {job.retried_in_job_id: job for job in steps if job.retried_in_job_id}
    red = [job for job in latest if _state(job) in RED_STATES]
    failed_at = min((job.finished_at for job in red if job.finished_at), default=None)
    barred = _behind_a_wait(listed, {job.id for job in red if not job.soft_failed})
    jobs, earlier = [], []
    for last, name in zip(latest, _names(latest), strict=True):
        chain = [last]
        while previous := before.pop(chain[0].id, None):
            chain.insert(0, previous)
        *retried, job = (
            _job(each, build._replace(job=each.id), site, name=name, attempt=attempt)
            for attempt, each in enumerate(chain, 1)
        )
        if is_held and last.state == "waiting":
            job = job.model_copy(update={"state": "skipped", "blocked": True})
        elif last.state in ("waiting_failed", "unblocked_failed") or (
            last.state == "broken" and last.id in barred
        ):
            # When it was given up, as GitHub dates it.
            job = job.model_copy(update={"started_at": failed_at})
        jobs.append(job)
        earlier += retried
    return jobs, earlier


def _latest(jobs: list[BuildJob]) -> list[BuildJob]:
    """A job stands until its retry is listed. The web site may not give the retry's id."""
    ids, last_tries = {job.id for job in jobs}, {job.name for job in jobs if not job.retried}
    return [
        job
        for job in jobs
        if not (
            job.retried_in_job_id in ids if job.retried_in_job_id else job.retried and job.name in last_tries
        )
    ]


def _behind_a_wait(listed: list[BuildJob], failed: set[str]) -> set[str]:
    """The jobs after a wait step that follows a failure. Elsewhere, `broken` is taken for a false `if`."""
    after_failure = dropwhile(lambda job: job.id not in failed, listed)
    return {job.id for job in dropwhile(lambda job: job.type != "waiter", after_failure)}


def _job(job: BuildJob, link: Link, site: str, **fields: Any) -> Job:
    ending = _ending(job)
    return Job(
        id=link.job_id or "",
        state=_state(job),
        timed_out=job.state == "timed_out",
        blocked=job.state in ("blocked", "blocked_failed"),
        soft_failed=bool(job.soft_failed) and _state(job) in RED_STATES,
        has_own_artifacts=True,
        no_log="It only starts another build, which was not read" if job.type == "trigger" else None,
        url=f"{site}/{link.page}",
        key=job.step_key,
        runner=job.agent_name,
        labels=job.agent_query_rules or [],
        started_at=job.started_at,
        completed_at=job.finished_at,
        annotations=[Annotation(level="failure", message=ending)] if ending else [],
        **fields,
    )


def _state(job: BuildJob) -> JobState:
    if job.soft_failed and job.exit_status != 0 and job.state in ("passed", "finished"):
        return "failed"
    if job.passed is not None and job.state in ("finished", None):
        return "passed" if job.passed else "failed"
    if job.state == "finished" and job.exit_status == 0:
        return "passed"
    return _STATES.get(job.state, "failed")


def _ending(job: BuildJob) -> str | None:
    """What ended it from outside, which its log may not show, in words that the rules know."""
    if job.state == "timed_out":
        return "The job has exceeded the maximum execution time"
    if job.state == "canceled":
        return "The job was canceled"
    if _state(job) != "failed":
        return None
    if job.state == "expired" or job.signal_reason in _NEVER_STARTED:
        return f"No agent started the job ({job.signal_reason or job.state})"
    if job.signal_reason == "agent_stop":
        return "The job was interrupted (agent stopped)"
    return "Exited with status -1 (agent lost)" if job.exit_status == -1 and not job.signal_reason else None


def _names(jobs: list[BuildJob]) -> list[str]:
    """Each is the same from build to build, and tells its job from the others."""
    labels = [" ".join((job.name or job.step_key or job.command or "job").split())[:200] for job in jobs]
    shards = defaultdict(list)
    for job, label in zip(jobs, labels, strict=True):
        if (job.parallel_group_total or 0) > 1 and job.parallel_group_index is not None:
            shards[_step(job, label)].append(label.split())
    names = []
    for job, label in zip(jobs, labels, strict=True):
        if job.parallel_group_index is not None and (siblings := shards.get(_step(job, label))):
            # A label may hold the shard's number, which would make each shard a job with its own history.
            shared = [
                word
                for at, word in enumerate(label.split())
                if all(s[at : at + 1] == [word] for s in siblings)
            ]
            shard = f"{job.parallel_group_index + 1}/{job.parallel_group_total}"
            label = f"{' '.join(shared) or label} (shard {shard})"
        names.append(label)
    twins = Counter(names)
    return [
        name if twins[name] == 1 else f"{name}{_mark(job)}" for job, name in zip(jobs, names, strict=True)
    ]


def _step(job: BuildJob, label: str) -> object:
    return job.step_id or job.step_key or re.sub(r"\d+", "", label), str(job.matrix)


def _mark(job: BuildJob) -> str:
    """What else sets a job apart from one with its label."""
    values = job.matrix.values() if isinstance(job.matrix, dict) else filter(None, [job.matrix])
    said = ", ".join(map(str, [*values] or ([job.step_key] if job.step_key else job.agent_query_rules or [])))
    return f" [{said}]" if said else ""
