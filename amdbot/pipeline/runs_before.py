"""Finds what a commit of the default branch is compared with: the last commit before it that CI tested."""

from datetime import UTC, datetime, timedelta

from amdbot.model import BRANCH_EVENTS, Run
from amdbot.providers import Providers
from amdbot.providers.threads import concurrently

RUNS_SEEN = 30
BRANCH_RUNS_SEEN = 100
RECENT = timedelta(days=14)
"""A workflow that has not run for longer may have been deleted."""


def runs_before(providers: Providers, runs: list[Run], *, of_all_workflows: bool) -> list[Run]:
    """Each workflow's last run with a result at an earlier commit. Newest first, with their jobs.

    `of_all_workflows` adds the red ones of the workflows that this commit did not start, such as nightlies.
    """
    forge, ci = providers
    branch = forge.default_branch()

    def with_results(listed: list[Run]) -> list[Run]:
        own = (run for run in listed if run.head_repo.lower() == forge.repo.lower())
        return [run for run in own if run.event in BRANCH_EVENTS and run.conclusion in ("success", "failure")]

    def last(run: Run) -> Run | None:
        listed = ci.list_runs(
            workflow_id=run.workflow_id, branch=branch, created_before=run.created_at, limit=RUNS_SEEN
        )
        earlier = [other for other in with_results(listed) if other.sha != run.sha]
        # A push says little of the jobs that only run nightly.
        return min(earlier, key=lambda other: other.event != run.event, default=None)

    def of_event(event: str) -> list[Run]:
        return with_results(ci.list_runs(branch=branch, event=event, limit=BRANCH_RUNS_SEEN))

    tested = [run for run in runs if run.conclusion != "skipped"]
    found = [run for run in concurrently(last, tested) if run]
    if of_all_workflows:
        listed = _newest_first([run for some in concurrently(of_event, BRANCH_EVENTS) for run in some])
        newest, started = {run.workflow_id: run for run in reversed(listed)}, {r.workflow_id for r in tested}
        red = [run for run in newest.values() if run.conclusion == "failure"]
        found += [r for r in red if r.workflow_id not in started and _time(r) > datetime.now(UTC) - RECENT]
    return ci.with_jobs(_newest_first(found), lambda _: False)


def start_of_change(runs: list[Run], before: list[Run]) -> str | None:
    """Any commit since a red workflow's last result may have broken it, so the oldest such result decides."""
    red = {run.workflow_id for run in runs if any(job.state == "failed" or job.timed_out for job in run.jobs)}
    own = [run for run in before if any(run.workflow_id == other.workflow_id for other in runs)]
    starts = [run.sha for run in own if run.workflow_id in red]
    return starts[-1] if starts else next((run.sha for run in own), None)


def _newest_first(runs: list[Run]) -> list[Run]:
    return sorted({run.id: run for run in runs}.values(), key=_time, reverse=True)


def _time(run: Run) -> datetime:
    return run.created_at or datetime.now(UTC)
