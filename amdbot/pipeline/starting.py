"""Starts a job at a commit of the base branch: never a PR's code, and never twice."""

import re
from datetime import UTC, datetime, timedelta

from amdbot.config.experiments import Dispatch
from amdbot.history.ledger import Ledger
from amdbot.model import Run
from amdbot.providers import Forge, Providers, RateLimited, Refused, Temporary
from amdbot.providers.errors import unless_missing
from amdbot.providers.starting import JobOrder, JobStarter

LISTING_DELAY = timedelta(minutes=10)
"""A start whose answer was lost is taken to have failed if its run is not listed after this long."""

_TEST = re.compile(r"\w[\w./:+=,@\[\]-]{0,299}", re.ASCII)
_JOB = re.compile(r"\w[\w ./:+=,@()\[\]-]{0,299}", re.ASCII)


def start_once(providers: Providers, ledger: Ledger, order: JobOrder, dispatch: Dispatch, branch: str) -> Run:
    """The order's run, started now unless it was before. After `Temporary`, call it again."""
    forge, ci = providers
    if not isinstance(ci, JobStarter):
        raise Refused(f"amdbot cannot start jobs on {ci.name}")
    if run := ci.find_jobs([order], dispatch).get(order):
        return run
    _check(forge, order, branch)
    note, now = f"started:{order.key}", datetime.now(UTC)
    if (sent := ledger.read_time(note)) and now < sent + LISTING_DELAY:
        raise Temporary(f"The run of {order.job} at {order.sha[:7]} is not listed yet")
    ledger.write_time(note, now)
    try:
        return ci.start_job(order, dispatch)
    except (Refused, RateLimited):
        ledger.write(note, "")
        raise


def is_plain_test(test: str) -> bool:
    """A PR's log names its tests, and a dispatched workflow may put them into a command."""
    return bool(_TEST.fullmatch(test)) and ".." not in test


def _check(forge: Forge, order: JobOrder, branch: str) -> None:
    """A dispatched workflow has secrets and the shared cache, and the order may come from a PR's log."""
    if not (_JOB.fullmatch(order.job) and all(map(is_plain_test, order.tests))):
        raise Refused("The name of the job or of a test has characters that are not safe in a command")
    is_sha = re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", order.sha)
    ahead = unless_missing(lambda: forge.compare(branch, order.sha)) if is_sha else None
    if ahead is None or ahead.base_sha != order.sha:
        raise Refused(f"{order.sha[:12]} is not a commit of {branch}, and no other is ever dispatched")
