"""Looks up how the red checks that have no log fared on the base branch."""

from dataclasses import replace
from functools import partial

from amdbot.model import BRANCH_EVENTS, Job, PastResult, Run, Snapshot
from amdbot.pipeline.result import Triage
from amdbot.prose import code
from amdbot.providers import CiProvider
from amdbot.providers.errors import tolerating
from amdbot.triage import is_red

RECENT_RUNS = 5


def with_base_records(triage: Triage, ci: CiProvider) -> Triage:
    """A record is only shown. It decides nothing, so one that cannot be read leaves just a note."""
    evidence, history = triage.evidence, triage.evidence.history
    results, notes = dict(history.past_results), list(history.notes)
    for run in evidence.snapshot.runs:
        red = [job for job in run.jobs if run.external and is_red(job)]
        unread = [
            job for job in red if not (job.id in evidence.readings and evidence.readings[job.id].failures)
        ]
        if not unread:
            continue
        base = tolerating(partial(_base_runs, run, evidence.snapshot, ci))
        if isinstance(base, Exception):
            notes.append(
                f"The record of {code(run.workflow)} on the base branch could not be read: {code(base)}."
            )
        else:
            results |= {job.id: _record(job, base) for job in unread}
    history = history.model_copy(update={"past_results": results, "notes": notes})
    return replace(triage, evidence=evidence.model_copy(update={"history": history}))


def _base_runs(run: Run, snapshot: Snapshot, ci: CiProvider) -> list[Run]:
    """The newest, and that of the commit where the change starts."""
    branch = snapshot.pr.base_branch if snapshot.pr else snapshot.default_branch
    runs = ci.list_runs(branch=branch, workflow_id=run.workflow_id, limit=RECENT_RUNS)
    start = snapshot.change.base_sha if snapshot.change else None
    if start and all(other.sha != start for other in runs):
        runs += ci.list_runs(branch=branch, workflow_id=run.workflow_id, sha=start, limit=1)
    runs = [other for other in runs if other.event in BRANCH_EVENTS and other.sha != snapshot.sha]
    return ci.with_jobs(runs, lambda _: False)


def _record(job: Job, base: list[Run]) -> list[PastResult]:
    return [
        PastResult(
            outcome="passed" if other.state == "passed" else "failed",
            job_id=other.id,
            run_id=run.id,
            at=run.created_at,
            url=other.url,
            **run.model_dump(include={"event", "sha", "branch", "head_repo"}),
        )
        for run in base
        for other in run.jobs
        if other.name == job.name and other.has_result
    ]
