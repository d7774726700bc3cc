"""Listing workflow runs."""

from datetime import datetime
from typing import Any

from amdbot.model import Id, Run
from amdbot.providers.errors import Refused, unless_missing
from amdbot.providers.github import values
from amdbot.providers.github.client import Client
from amdbot.providers.github.forge.pulls import queue_entry
from amdbot.providers.github.http.api import PAGE, Json
from amdbot.providers.protocols import Target
from amdbot.providers.reads import Reads

LISTED_RUNS = 1000
_LEAST_USUAL_ID = 1_000_000
"""A smaller number is more likely a pull request's."""


def run_json(github: Client, run_id: Id, attempt: int | None = None) -> Json:
    path = f"actions/runs/{run_id}" + (f"/attempts/{attempt}" if attempt else "")
    found: Json | None = unless_missing(lambda: github.get(path))
    if found is None:
        what = f"attempt {attempt} of run {run_id}" if attempt else f"run {run_id}"
        remedy = "Check the id and --repo; for a pull request, give its URL or --pr"
        if isinstance(run_id, int) and run_id < _LEAST_USUAL_ID and not attempt:
            remedy = f"A number alone is a run's id. For pull request {run_id}, write --pr {run_id}"
        raise Refused(f"{github.about['full_name']} has no {what}, or it has expired. {remedy}", 404)
    return found


def get_run(github: Client, run_id: Id) -> Run:
    """Without its jobs."""
    return github.parse_run(run_json(github, run_id))


def find_run(github: Client, target: Target, reads: Reads) -> Run | None:
    if (data := _asked_run(github, target, reads)) is None:
        return None
    run = github.parse_run(data)
    return run.model_copy(update={"base_sha": entry.base_sha}) if (entry := queue_entry(run)) else run


def _asked_run(github: Client, target: Target, reads: Reads) -> Json | None:
    run_id, attempt = target.run_id, target.attempt
    if target.job_id:
        job = unless_missing(lambda: github.get(f"actions/jobs/{target.job_id}"))
        if job is None or run_id not in (None, job["run_id"]):
            where = f"Run {run_id} of {github.repo}" if run_id else github.repo
            raise Refused(f"{where} has no job {target.job_id}, or it has expired. Check the address", 404)
        run_id, attempt = job["run_id"], job.get("run_attempt")
    if run_id is None:
        return None
    latest = run_json(github, run_id)
    if attempt in (None, latest.get("run_attempt", 1)):
        return latest
    earlier = run_json(github, run_id, attempt)
    newest = latest["run_attempt"]
    reads.superseded(f"This is attempt {attempt} of run {run_id}; its latest is attempt {newest}.")
    return earlier


def list_runs(
    github: Client,
    *,
    branch: str | None = None,
    sha: str | None = None,
    event: str | None = None,
    workflow_id: Id | None = None,
    status: str | None = None,
    created_after: datetime | None = None,
    created_before: datetime | None = None,
    limit: int,
) -> list[Run]:
    """Newest first, without jobs. Both times are inclusive. `branch` also matches forks' branches."""
    path = f"actions/workflows/{workflow_id}/runs" if workflow_id else "actions/runs"
    query: dict[str, Any] = {"branch": branch, "head_sha": sha, "event": event, "status": status}
    found: dict[Id, Run] = {}
    while (wanted := limit - len(found)) > 0:
        query["created"] = _span(created_after, created_before)
        if wanted < PAGE and not found:
            pages = [github.get(path, per_page=wanted, **query)]
        else:
            pages = github.pages(path, "workflow_runs", min(wanted + PAGE - 1, LISTED_RUNS) // PAGE, **query)
        listed = [github.parse_run(run) for page in pages for run in page["workflow_runs"]]
        new = {run.id: run for run in listed if run.id not in found}
        found |= new
        if not new or len(listed) >= pages[0]["total_count"]:
            break
        # A listing stops at 1,000 runs, so the next one starts where this one ended.
        created_before = listed[-1].created_at
    return list(found.values())[:limit]


def _span(after: datetime | None, before: datetime | None) -> str | None:
    if after and before:
        return f"{values.timestamp(after)}..{values.timestamp(before)}"
    if after:
        return f">={values.timestamp(after)}"
    return f"<={values.timestamp(before)}" if before else None
