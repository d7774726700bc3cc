"""On the default branch: what has changed since the last commit that CI tested."""

from collections import defaultdict

from amdbot.model import Id, Job, JobReport, Run, Snapshot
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
    """Prose. Each job is compared with its own last result."""
    if not snapshot.runs_before:
        return []
    series, before = {run.id: run.series for run in snapshot.runs}, _last_results(snapshot.runs_before)
    named: dict[tuple[str, str], list[str]] = defaultdict(list)
    for job in jobs:
        run, earlier = before.get((series[job.run_id], job.name), (None, None))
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
    now, before = _last_results(snapshot.runs), _last_results(snapshot.runs_before)
    return [(run, job) for key, (run, job) in before.items() if job.is_broken and key not in now]


def _last_results(runs: list[Run]) -> dict[tuple[tuple[Id, str], str], tuple[Run, Job]]:
    """By series and name. `runs` are newest first."""
    return {
        (run.series, job.name): (run, job) for run in reversed(runs) for job in run.jobs if job.has_result
    }


def _change(job: JobReport, earlier: Job | None) -> str | None:
    if job.state == "passed":
        return _FIXED if earlier and earlier.is_broken else None
    if not is_failure(job) or job.folded_under:
        return None
    if earlier is None:
        return _FIRST
    if not earlier.is_broken:
        return _NEW
    inherited = [any(reason.kind in ON_BASE for reason in failure.reasons) for failure in job.failures]
    return _STILL if inherited and all(inherited) else _UNLIKE
