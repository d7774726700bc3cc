"""Finds what a commit of the default branch is compared with: the last commit before it that CI tested."""

from datetime import UTC, datetime

from amdbot.model import BRANCH_EVENTS, Run
from amdbot.providers import Providers
from amdbot.providers.threads import concurrently

RUNS_SEEN = 30


def runs_before(providers: Providers, runs: list[Run]) -> list[Run]:
    """Each workflow's last run with a result at an earlier commit. Newest first, with their jobs."""
    forge, ci = providers

    def last(run: Run) -> Run | None:
        listed = ci.list_runs(
            workflow_id=run.workflow_id,
            branch=forge.default_branch(),
            created_before=run.created_at,
            limit=RUNS_SEEN,
        )
        earlier = [
            other
            for other in listed
            if other.sha != run.sha
            and other.event in BRANCH_EVENTS
            and other.head_repo.lower() == forge.repo.lower()
            and other.conclusion in ("success", "failure")
        ]
        # A push says little of the jobs that only run nightly.
        return min(earlier, key=lambda other: other.event != run.event, default=None)

    tested = [run for run in runs if run.conclusion != "skipped"]
    found = {run.id: run for run in concurrently(last, tested) if run}
    newest_first = sorted(found.values(), key=lambda run: run.created_at or datetime.now(UTC), reverse=True)
    return ci.with_jobs(newest_first, lambda _: False)


def start_of_change(runs: list[Run], before: list[Run]) -> str | None:
    """Any commit since a red workflow's last result may have broken it, so the oldest such result decides."""
    red = {run.workflow_id for run in runs if any(job.state == "failed" or job.timed_out for job in run.jobs)}
    starts = [run.sha for run in before if run.workflow_id in red]
    return starts[-1] if starts else next((run.sha for run in before), None)
