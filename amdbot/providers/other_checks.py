"""A commit's statuses and check runs as jobs, for the services that amdbot knows in no other way."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

from amdbot.model import RED_STATES, Check, Id, Job, Run
from amdbot.prose import code
from amdbot.providers.errors import NoLog, Refused, Temporary
from amdbot.providers.protocols import Artifact, CommitQuery, CommitRuns, Forge, Target
from amdbot.providers.reads import Reads
from amdbot.providers.threads import concurrently

PREFIX = "checks:"
RECENT_COMMITS = 8
"""Each costs two requests or more."""
MOST_ANNOTATED = 20
NO_LOG = "It has no log that amdbot can read"


class RecentCommits:
    """Lists a branch's runs through the checks on its newest commits. Each is read once."""

    def __init__(self, forge: Forge) -> None:
        self._forge = forge
        self._commits = cache(partial(forge.branch_commits, limit=RECENT_COMMITS))
        self._checks = cache(self.read_checks)

    def read_checks(self, sha: str) -> list[Check]:
        """As they are now. It raises if they are not whole."""
        checks = self._forge.checks_of(sha, reads := Reads())
        if reads.failed:
            raise Temporary(reads.failed[0].replace("`", ""))
        return checks

    def list_runs(
        self,
        runs_of: Callable[[CommitQuery], list[Run]],
        *,
        limit: int,
        branch: str | None = None,
        sha: str | None = None,
        event: str | None = None,
        status: str | None = None,
        created_after: datetime | None = None,
        created_before: datetime | None = None,
    ) -> list[Run]:
        if branch is None or created_after:
            return []
        dates = {commit.sha: commit.committed_at for commit in self._commits(branch)}
        dates = {sha: at for sha, at in dates.items() if not (created_before and at and at > created_before)}

        def at(sha: str) -> list[Run]:
            checks = self._checks(sha).copy
            return runs_of(CommitQuery(sha, Reads(), checks, branch=branch, committed_at=dates.get(sha)))

        runs = [run for runs in concurrently(at, [sha] if sha else list(dates)) for run in runs]
        return [run for run in runs if fits(run, event, status)][:limit]


def fits(run: Run, event: str | None, status: str | None) -> bool:
    return event in (None, run.event) and status in (None, run.status, run.conclusion)


def place_of(commit: CommitQuery, repo: str) -> dict[str, Any]:
    """The fields of a run that say whose commit it tested."""
    if (pull := commit.pull) is None:
        return {"event": "push", "branch": commit.branch, "head_repo": repo} if commit.branch else {}
    about = {"branch": pull.head_branch, "head_repo": pull.head_repo, "author": pull.author}
    return about | {"event": "pull_request", "pr": pull.number, "title": pull.title}


def run_of_checks(checks: list[Check], commit: CommitQuery, repo: str, **fields: Any) -> Run:
    """A run of which nothing is known but these checks."""
    states = {check.state for check in checks}
    ends = {"failed": "failure", "cancelled": "cancelled", "passed": "success", "skipped": "skipped"}
    is_going = "pending" in states
    began = min((check.started_at for check in checks if check.started_at), default=None)
    ended = max((check.completed_at for check in checks if check.completed_at), default=None)
    return Run(
        external=True,
        sha=commit.sha,
        status="in_progress" if is_going else "completed",
        conclusion=None if is_going else next(end for state, end in ends.items() if state in states),
        created_at=commit.committed_at or began or datetime.now(UTC),
        completed_at=None if is_going else ended,
        **place_of(commit, repo) | fields,
    )


def job_of_check(check: Check, **fields: Any) -> Job:
    return Job.model_validate(check.model_dump(include=set(Job.model_fields)) | fields)


def with_jobs_of(run: Run, read: Run) -> Run:
    """The run in its present state. Whose commit it tested stays as the caller knew it."""
    present = ("jobs", "earlier_jobs", "may_lack_jobs", "attempt", "status", "conclusion", "completed_at")
    return run.model_copy(update={name: getattr(read, name) for name in present})


class OtherChecks:
    """The unclaimed checks of one source on one commit are a run."""

    name = "the service that posted this check"
    prefix = PREFIX
    requests_made = 0

    def __init__(self, forge: Forge, recent: RecentCommits) -> None:
        self._forge, self._recent = forge, recent

    def find_run(self, target: Target, reads: Reads) -> Run | None:
        return None

    def runs_of_commit(self, commit: CommitQuery) -> CommitRuns:
        checks = commit.checks()
        red = [check for check in checks if check.id and not check.run_id and check.state in RED_STATES]
        red = red[: MOST_ANNOTATED if commit.whole else 0]

        def annotations(check: Check) -> dict[str, Any]:
            read = partial(self._forge.check_annotations, check.id or 0)
            return {
                "annotations": commit.reads.optional(f"The annotations of {code(check.name)}", read) or []
            }

        extra = dict(zip([check.id for check in red], concurrently(annotations, red), strict=True))
        return CommitRuns(self._runs(commit, extra), [check for check in checks if check.run_id])

    def get_run(self, run_id: Id) -> Run:
        sha = str(run_id).split(":")[1]
        runs = self._runs(CommitQuery(sha, Reads(), self._recent.read_checks(sha).copy))
        if found := [run for run in runs if run.id == run_id]:
            return found[0]
        raise Refused(f"Commit {sha[:7]} no longer has those checks", 404)

    def list_runs(self, *, workflow_id: Id | None = None, **filters: Any) -> list[Run]:
        def runs_of(commit: CommitQuery) -> list[Run]:
            return [run for run in self._runs(commit) if workflow_id in (None, run.workflow_id)]

        return self._recent.list_runs(runs_of, **filters)

    def with_jobs(self, runs: list[Run], annotate: Callable[[Job], bool]) -> list[Run]:
        return concurrently(lambda run: run if run.jobs else with_jobs_of(run, self.get_run(run.id)), runs)

    def download_log(self, job: Job, store: Callable[[Iterable[bytes]], Path]) -> Path:
        raise NoLog(f"{NO_LOG}.")

    def job_artifacts(self, jobs: list[Job]) -> dict[Id, list[Artifact]]:
        return {}

    def stream_artifact(self, artifact: Artifact, store: Callable[[Iterable[bytes]], Path]) -> Path:
        raise Refused("A check has no artifacts", 404)

    def rerun(self, run: Run, job: Job | None = None) -> bool:
        raise Refused(f"Only {run.workflow} can run its checks again")

    def _runs(self, commit: CommitQuery, extra: dict[Id | None, dict[str, Any]] | None = None) -> list[Run]:
        by_source: dict[str, list[Check]] = {}
        for check in commit.checks():
            if not check.run_id:
                by_source.setdefault(check.source, []).append(check)
        runs = []
        for source, checks in sorted(by_source.items()):
            run_id = f"{PREFIX}{commit.sha}:{source}"
            jobs = [
                job_of_check(
                    check,
                    id=f"{run_id}:{'run' if check.id else 'status'}:{check.name}",
                    no_log=NO_LOG,
                    **(extra or {}).get(check.id, {}),
                )
                for check in checks
            ]
            about = {"id": run_id, "workflow": source, "workflow_id": PREFIX + source, "url": checks[0].url}
            runs.append(run_of_checks(checks, commit, self._forge.repo, jobs=jobs, **about))
        return runs
