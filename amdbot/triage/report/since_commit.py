"""On the default branch: what has changed since the last commit that CI tested."""

from collections import defaultdict

from amdbot.model import Job, JobReport, Run, Snapshot
from amdbot.prose import code, listing
from amdbot.triage.report.groups import is_failure
from amdbot.triage.table import ON_BASE

MOST_NAMED = 6
_NEW = "Newly red since {commit}: {jobs}."
_FIRST = "Red, with no earlier result: {jobs}."
_UNLIKE = "Red at {commit} too, but not provably in the same way: {jobs}."
_STILL = "Still failing as at {commit}: {jobs}."
_OPEN = "Red at {commit}, with no result for this commit: {jobs}."
_FIXED = "Passing again since {commit}: {jobs}."
_ORDER = (_NEW, _FIRST, _UNLIKE, _STILL, _OPEN, _FIXED)


def since_commit(snapshot: Snapshot, jobs: list[JobReport]) -> list[str]:
    """Prose. Each job is compared with its namesake in its workflow's last run with a result."""
    if not snapshot.runs_before:
        return []
    workflows = {run.id: run.workflow_id for run in snapshot.runs}
    before = {
        (run.workflow_id, job.name): (run, job)
        for run in reversed(snapshot.runs_before)
        for job in run.jobs
        if job.state == "passed" or _is_broken(job)
    }
    named: dict[tuple[str, str], list[str]] = defaultdict(list)
    for job in jobs:
        run, earlier = before.get((workflows[job.run_id], job.name), (None, None))
        if change := _change(job, earlier):
            named[change, run.sha if run else ""].append(job.name)
    for run, unsettled in red_before(snapshot):
        named[_OPEN, run.sha].append(unsettled.name)
    return [
        change.format(commit=code(sha[:7]), jobs=listing(names, MOST_NAMED))
        for (change, sha), names in sorted(named.items(), key=lambda each: _ORDER.index(each[0][0]))
    ]


def red_before(snapshot: Snapshot) -> list[tuple[Run, Job]]:
    """The jobs that failed when they last ran, and that have no result for this commit."""
    ended = {
        (run.workflow_id, job.name)
        for run in snapshot.runs
        for job in run.jobs
        if job.state == "passed" or _is_broken(job)
    }
    earlier = ((run, job) for run in snapshot.runs_before for job in run.jobs if _is_broken(job))
    return [(run, job) for run, job in earlier if (run.workflow_id, job.name) not in ended]


def _change(job: JobReport, earlier: Job | None) -> str | None:
    if job.state == "passed":
        return _FIXED if earlier and _is_broken(earlier) else None
    if not is_failure(job) or job.folded_under:
        return None
    if earlier is None:
        return _FIRST
    if not _is_broken(earlier):
        return _NEW
    inherited = [any(reason.kind in ON_BASE for reason in failure.reasons) for failure in job.failures]
    return _STILL if inherited and all(inherited) else _UNLIKE


def _is_broken(job: Job) -> bool:
    return job.state == "failed" or job.timed_out
