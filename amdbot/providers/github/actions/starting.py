"""Runs a job at a commit of the base branch, by workflow dispatch."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from amdbot.config.experiments import Dispatch
from amdbot.model import Run
from amdbot.providers.errors import unless_missing
from amdbot.providers.github.actions.reruns import dispatch_unless
from amdbot.providers.github.actions.runs import list_runs
from amdbot.providers.github.client import Client
from amdbot.providers.github.forge.repository import default_branch
from amdbot.providers.starting import JobOrder

MEMORY = timedelta(days=3)
MOST_RUNS = 500


def start_job(github: Client, order: JobOrder, dispatch: Dispatch) -> Run:
    def started() -> Run | None:
        return find_jobs(github, [order], dispatch).get(order)

    return dispatch_unless(github, dispatch.workflow, default_branch(github), order.inputs(dispatch), started)


def find_jobs(github: Client, orders: Sequence[JobOrder], dispatch: Dispatch) -> dict[JobOrder, Run]:
    """A run does not report its inputs, so it is known by its title.

    Only writers can dispatch, and only on the default branch is the workflow's file a reviewed one.
    """
    # Whole days keep the address the same, and so the answer free while nothing changes.
    since = datetime.now(UTC).replace(hour=0, minute=0, second=0) - MEMORY
    runs = unless_missing(
        lambda: list_runs(
            github,
            workflow_id=quote(dispatch.workflow, safe=""),
            event="workflow_dispatch",
            branch=default_branch(github),
            created_after=since,
            limit=MOST_RUNS,
        )
    )
    found = {order: _run_of(order, dispatch, (runs or [])[::-1]) for order in orders}
    return {order: run for order, run in found.items() if run}


def _run_of(order: JobOrder, dispatch: Dispatch, runs: list[Run]) -> Run | None:
    """By its key. For a workflow that takes none, the runs that show its commit and tests count in turn."""
    if dispatch.takes("key"):
        return next((run for run in runs if order.key in run.title.split()), None)
    words = {order.sha, *dispatch.test_lines(order.tests).split()}
    alike = [run for run in runs if order.tests and words <= set(run.title.split())]
    return alike[order.number - 1] if len(alike) >= order.number else None
