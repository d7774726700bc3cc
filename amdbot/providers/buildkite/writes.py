"""Retries jobs and starts builds, each at most once."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from amdbot.config.experiments import Dispatch
from amdbot.model import RED_STATES, Job, Run
from amdbot.providers.buildkite.client import Client
from amdbot.providers.buildkite.links import Link, Pipeline
from amdbot.providers.buildkite.values import ORDER_KEY, Build, BuildJob
from amdbot.providers.errors import RateLimited, Refused, Temporary
from amdbot.providers.starting import JobOrder

MEMORY = timedelta(days=7)
MOST_BUILDS = 300


def retry(client: Client, run: Run, job: Job | None) -> bool:
    """False if each had been retried before. Buildkite retries an id only once, so it is safe to repeat."""
    red = [job] if job else [each for each in run.jobs if each.state in RED_STATES and not each.no_log]
    started = [_retry(client, Link.of(each.id)) for each in red]
    return any(started)


def _retry(client: Client, link: Link) -> bool:
    try:
        client.api_for(link).write(BuildJob, "PUT", f"{link.path}/retry")
    except RateLimited:
        raise
    except (Refused, Temporary) as error:
        may_be_done = isinstance(error, Temporary) or error.status in (400, 422)
        jobs = client.build(link).jobs if may_be_done else []
        if not any(each.id == link.job and (each.retried or each.retried_in_job_id) for each in jobs):
            raise
        return isinstance(error, Temporary)  # Only the answer was lost.
    return True


def start_build(client: Client, order: JobOrder, dispatch: Dispatch, branch: str) -> Build:
    body = {
        "commit": order.sha,
        "branch": branch,
        "message": f"{order.job} ({order.key})",
        "env": order.inputs(dispatch),
        "meta_data": {ORDER_KEY: order.key},
    }
    return client.api.write(Build, "POST", Pipeline.of(dispatch.workflow).builds_path, body)


def find_builds(client: Client, orders: Sequence[JobOrder], dispatch: Dispatch) -> dict[JobOrder, Build]:
    """One request for each commit."""
    path, since = Pipeline.of(dispatch.workflow).builds_path, datetime.now(UTC) - MEMORY
    query = {"created_from": since.strftime("%Y-%m-%dT%H:%M:%SZ"), "exclude_jobs": "true"}
    builds = {
        (build.commit, build.order): build
        for sha in dict.fromkeys(order.sha for order in orders)
        for build in client.api.items(Build, path, MOST_BUILDS, commit=sha, **query)
    }
    return {order: builds[order.sha, order.key] for order in orders if (order.sha, order.key) in builds}
