"""Finds what a commit of the default branch is compared with: each job's last result before it."""

import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta

from amdbot.model import BRANCH_EVENTS, Id, Run
from amdbot.providers import CiProvider, Providers
from amdbot.providers.threads import concurrently

RUNS_SEEN = 30
BRANCH_RUNS_SEEN = 100
MOST_READ = 10
"""Of one series, the runs whose jobs are read."""
RECENT = timedelta(days=14)
"""A workflow that has not run for longer may have been deleted."""
_EXPANDED = re.compile(r" \(| / |\$\{\{")
"""Where a name goes on with the values of a matrix, or with the job of a called workflow."""


def runs_before(providers: Providers, runs: list[Run], *, of_all_workflows: bool) -> list[Run]:
    """The runs of earlier commits that hold each job's last result, newest first.

    `of_all_workflows` adds the series that this commit did not start, such as nightlies, if they have failed.
    """
    forge, ci = providers
    branch = forge.default_branch()

    def with_results(listed: list[Run]) -> list[Run]:
        own = (run for run in listed if run.head_repo.lower() == forge.repo.lower())
        return [run for run in own if run.event in BRANCH_EVENTS and run.conclusion in ("success", "failure")]

    def before(run: Run) -> list[Run]:
        workflow_id, event = run.series
        listed = ci.list_runs(
            workflow_id=workflow_id,
            branch=branch,
            event=event,
            created_before=run.created_at,
            limit=RUNS_SEEN,
        )
        earlier = [other for other in with_results(listed) if other.sha != run.sha]
        return _last_results(ci, earlier, [job.name for job in run.jobs if job.is_broken])

    def of_event(event: str) -> list[Run]:
        return with_results(ci.list_runs(branch=branch, event=event, limit=BRANCH_RUNS_SEEN))

    tested = [run for run in runs if run.conclusion != "skipped"]
    found = concurrently(before, tested)
    if of_all_workflows:
        started, others = {run.series for run in tested}, defaultdict[tuple[Id, str], list[Run]](list)
        for run in (run for listed in concurrently(of_event, BRANCH_EVENTS) for run in listed):
            if run.series not in started and _time(run) > datetime.now(UTC) - RECENT:
                others[run.series].append(run)
        failing = [listed for listed in others.values() if _has_failed(listed[:MOST_READ])]
        found += concurrently(lambda listed: _last_results(ci, listed, []), failing)
    return sorted((run for some in found for run in some), key=_time, reverse=True)


def start_of_change(runs: list[Run], before: list[Run]) -> str | None:
    """Any commit since a red job's last result may have broken it, so the oldest such result decides."""
    starts: list[Run] = []
    for run in runs:
        earlier = [other for other in before if other.series == run.series]
        for name in (job.name for job in run.jobs if job.is_broken):
            ran = [other for other in earlier if any(j.name == name and j.has_result for j in other.jobs)]
            starts += (ran or earlier)[:1]
    own = [other for other in before if any(other.series == run.series for run in runs)]
    return next((run.sha for run in sorted(starts, key=_time) or own), None)


def _last_results(ci: CiProvider, listed: list[Run], red_now: list[str]) -> list[Run]:
    """The newest run, and of older ones the jobs that every run since has skipped or cancelled.

    It reads on only while such a job is red now, or may have been red then.
    """
    listed, found = listed[:MOST_READ], list[Run]()
    idle: list[str] = []
    for place, bare in enumerate(listed):
        (run,) = ci.with_jobs([bare], lambda _: False)
        jobs = [job for job in run.jobs if not found or _may_be_among(job.name, idle)]
        found.append(run.model_copy(update={"jobs": jobs}))
        idle = [job.name for job in jobs if not job.has_result]
        is_red_now = any(_may_be_among(name, idle) for name in red_now)
        if not (is_red_now or (idle and _has_failed(listed[place + 1 :]))):
            break
    return found


def _may_be_among(name: str, names: list[str]) -> bool:
    """A job that is skipped is not expanded: `gpu` then stands for `gpu (mi300)` and `gpu / test`."""
    stem, *others = (_EXPANDED.split(each)[0] for each in (name, *names))
    return any(stem.startswith(other) or other.startswith(stem) for other in others)


def _has_failed(runs: list[Run]) -> bool:
    return any(run.conclusion == "failure" for run in runs)


def _time(run: Run) -> datetime:
    return run.created_at or datetime.now(UTC)
