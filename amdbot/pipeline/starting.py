"""Starts the jobs of experiments: within the budgets, never twice, and never a PR's code by dispatch."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from amdbot.config import Settings
from amdbot.config.experiments import Dispatch, Experiments, is_plain_test
from amdbot.history import History
from amdbot.history.starts import Start, jobs_started, read_start, write_start
from amdbot.model import Job, Run
from amdbot.pipeline.record import open_history
from amdbot.providers import CiProvider, Forge, Providers, RateLimited, Refused, Temporary
from amdbot.providers.errors import unless_missing
from amdbot.providers.starting import JobOrder, JobStarter

DAY = 86400
LISTING_DELAY = timedelta(minutes=10)
"""A start whose answer was lost is taken to have failed if its run is not listed after this long."""
MOST_SENDS = 3
"""Of one order. Each is charged, since each may have started a run that cannot be found."""

_JOB = re.compile(r"\w[\w ./:+=,@()\[\]-]{0,299}", re.ASCII)


@dataclass(frozen=True)
class Budget:
    """Is counted in the repository's history."""

    settings: Settings
    repo: str
    limits: Experiments
    sha: str = ""
    """The PR's commit that the jobs are for. With none, only the day's limit holds."""

    def spent(self) -> tuple[int, int]:
        """Jobs for the commit, and in the last day."""
        with open_history(self.settings, self.repo) as history:
            return jobs_started(history.db, self.sha, time.time() - DAY)

    @contextmanager
    def claiming(self, key: str, jobs: int) -> Iterator[Start | None]:
        """Notes a start before it is sent, or gives the note that stands. A refused start costs nothing."""
        with open_history(self.settings, self.repo) as history, history.db.transaction(write=True):
            earlier = read_start(history.db, key)
            # After two days, its run is too old to be found and used.
            if earlier is None or time.time() > earlier.at + 2 * DAY:
                self._check(history, jobs)
                write_start(history.db, Start(key, self.sha, jobs, time.time()))
                earlier = None
        try:
            yield earlier
        except (Refused, RateLimited):
            if earlier is None:
                self.note(key, 0)
            raise

    def note(self, key: str, jobs: int, run: Run | None = None) -> None:
        with open_history(self.settings, self.repo) as history:
            write_start(history.db, Start(key, self.sha, jobs, time.time(), run.id if run else None))

    def _check(self, history: History, jobs: int) -> None:
        of_commit, of_day = jobs_started(history.db, self.sha, time.time() - DAY)
        if why := self.limits.why_over(of_commit + jobs if self.sha else 0, of_day + jobs):
            raise Refused(why)


def start_once(providers: Providers, budget: Budget, order: JobOrder, dispatch: Dispatch, branch: str) -> Run:
    """The order's run, started now unless it was before. After `Temporary`, call it again."""
    forge, ci = providers
    if not isinstance(ci, JobStarter):
        raise Refused(f"amdbot cannot start jobs on {ci.name}")
    if run := ci.find_jobs([order], dispatch).get(order):
        return run
    _check_order(forge, order, branch)
    for key in (order.key + "-again" * sent for sent in range(MOST_SENDS)):
        with budget.claiming(key, 1) as earlier:
            if earlier is None:
                run = ci.start_job(order, dispatch)
                budget.note(key, 1, run)
                return run
        if time.time() < earlier.at + LISTING_DELAY.total_seconds():
            if earlier.run is None:
                raise Temporary(f"The run of {order.job} at {order.sha[:7]} is not listed yet")
            return ci.get_run(earlier.run)
        if earlier.run is not None:
            break
    raise Refused(f"The run of {dispatch.workflow} cannot be found again: its title must show the key")


def rerun_once(ci: CiProvider, budget: Budget, run: Run, jobs: list[Job]) -> None:
    """Starts the attempt after `run.attempt`, of one job or of all failed ones, unless it exists."""
    key = f"rerun-{run.id}-{run.attempt}"
    with budget.claiming(key, len(jobs)) as earlier:
        if not (ci.rerun(run, jobs[0] if len(jobs) == 1 else None) or earlier):
            budget.note(key, 0)


def _check_order(forge: Forge, order: JobOrder, branch: str) -> None:
    """A dispatched workflow has secrets and the shared cache, and the order may come from a PR's log."""
    if not (_JOB.fullmatch(order.job) and all(map(is_plain_test, order.tests))):
        raise Refused("The name of the job or of a test has characters that are not safe in a command")
    is_sha = re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", order.sha)
    ahead = unless_missing(lambda: forge.compare(branch, order.sha)) if is_sha else None
    if ahead is None or ahead.base_sha != order.sha:
        raise Refused(f"{order.sha[:12]} is not a commit of {branch}, and no other is ever dispatched")
