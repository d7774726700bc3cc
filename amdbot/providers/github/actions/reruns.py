"""Starts reruns and workflow dispatches, each at most once."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from urllib.parse import quote

from amdbot.model import Id, Job, Run
from amdbot.providers.errors import RateLimited, Refused, RunInProgress, Temporary
from amdbot.providers.github import values
from amdbot.providers.github.actions.runs import get_run, list_runs
from amdbot.providers.github.client import Client
from amdbot.providers.github.http.api import Json

DISPATCH_MEMORY = timedelta(days=2)
DISPATCH_WAITS = (0.5, 1, 2)


def rerun(github: Client, run: Run, job: Job | None = None) -> bool:
    """Starts the attempt after `run.attempt`, of one job or of all failed ones, with their dependents.

    Safe to repeat: if that attempt existed before the call, nothing is started and the answer is False.
    """
    sent = False

    def attempt() -> bool:
        nonlocal sent
        now = get_run(github, run.id)
        if now.attempt > run.attempt:
            return sent
        if now.status != "completed":
            if sent:
                return True
            raise RunInProgress(f"Run {run.id} is still going. Rerun it once it has ended", 403)
        path = (
            f"runs/{run.id}/rerun-failed-jobs"
            if job is None
            else f"jobs/{_current_id(github, run, job)}/rerun"
        )
        in_doubt, sent = sent, True
        try:
            github.write("POST", f"actions/{path}")
        except Refused as error:
            if "already running" not in str(error):
                raise
            return in_doubt
        return True

    return github.retrying(attempt)


def _current_id(github: Client, run: Run, job: Job) -> Id:
    """Only the latest attempt's jobs can be rerun, and there a job from an earlier one has another id."""
    if job.attempt == run.attempt:
        return job.id
    latest = map(values.job, github.items(f"actions/runs/{run.id}/jobs", "jobs", filter="latest"))
    return next((j.id for j in latest if (j.name, j.started_at) == (job.name, job.started_at)), job.id)


def dispatch(github: Client, workflow: str, ref: str, inputs: dict[str, str], key: str) -> Run:
    """Starts a workflow file on a branch, unless one of its recent runs has `key` as a word of its title.

    Safe to repeat if the workflow's `run-name` shows the input that carries `key`.
    """
    name = quote(workflow, safe="")

    def started() -> Run | None:
        since = datetime.now(UTC) - DISPATCH_MEMORY
        runs = list_runs(github, workflow_id=name, event="workflow_dispatch", created_after=since, limit=100)
        return next((run for run in runs if key in run.title.split()), None)

    return dispatch_unless(github, workflow, ref, inputs, started)


def dispatch_unless(
    github: Client, workflow: str, ref: str, inputs: dict[str, str], started: Callable[[], Run | None]
) -> Run:
    """The run that `started` finds, else a new one. The request is sent at most once."""
    try:
        if run := started():
            return run
        details = _send_dispatch(github, quote(workflow, safe=""), {"ref": ref, "inputs": inputs})
    except Refused as error:
        if error.status != 404:
            raise
        raise Refused(
            f"{github.repo} has no workflow {workflow}. Copy it from amdbot's deploy/workflows/ to "
            ".github/workflows/ on the default branch",
            404,
        ) from None
    except RateLimited:
        raise
    except Temporary:
        details = None
    # A new run takes a moment to show, and older servers do not name it.
    for wait in (0, *DISPATCH_WAITS):
        time.sleep(wait)
        # To the caller, either error would mean that nothing was started.
        with suppress(Refused, RateLimited):
            if run := get_run(github, details["workflow_run_id"]) if details else started():
                return run
    raise Temporary(f"No run of {workflow} has appeared yet. Try again later", retry_after=10)


def _send_dispatch(github: Client, workflow: str, body: Json) -> Json | None:
    """What names the new run. Enterprise Server 3.19 refuses to be asked for that, and starts nothing."""
    send = partial(github.write, "POST", f"actions/workflows/{workflow}/dispatches")
    try:
        details: Json | None = send(body | {"return_run_details": True})
    except Refused as error:
        if error.status != 422:
            raise
        details = send(body)
    return details
