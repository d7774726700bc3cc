"""Describes the experiments that have been started, and reckons what one costs."""

import math
from collections.abc import Sequence
from itertools import pairwise

from amdbot.config import Profile
from amdbot.model import (
    RED_STATES,
    Evidence,
    Experiment,
    Job,
    JobReport,
    Kind,
    LogReading,
    Run,
    Snapshot,
    TestId,
)
from amdbot.prose import capital
from amdbot.triage.case import Case
from amdbot.triage.experiments.results import ControlResult
from amdbot.triage.experiments.weighing import Weighing, is_same_merge
from amdbot.triage.table import DIRECT

_SHOWN = {"passed": "It passed", "same": "It failed in the same way", "going": ""}
_LINKS = {*DIRECT, Kind.EXERCISES, Kind.CALLS}


def minutes(job: Job, reading: LogReading | None = None, tests: Sequence[TestId] = ()) -> int:
    """The job's own time, less that of its other tests if only some are run."""
    seconds = (
        (job.completed_at - job.started_at).total_seconds() if job.started_at and job.completed_at else 0
    )
    if reading and tests:
        others = [r for r in reading.tests if r.test.file not in {test.file for test in tests}]
        # A log may time both a file and its cases.
        seconds -= max(
            sum(r.seconds or 0 for r in others if bool(r.test.case) == cases) for cases in (True, False)
        )
    return max(1, math.ceil(seconds / 60))


def repeat_records(job: Job, run: Run) -> list[Experiment]:
    """Each attempt of the job that followed a failure, whoever started it."""
    earlier = sorted((other for other in run.earlier_jobs if other.name == job.name), key=lambda j: j.attempt)
    attempts = [other for other in earlier if other.attempt < job.attempt] + [job]
    return [
        Experiment(
            kind="repeat",
            job=job.name,
            workflow=run.workflow,
            commit=run.sha,
            state="running" if repeat.state == "pending" else "done",
            runner_minutes=minutes(before),
            outcome=None if repeat.state == "pending" else "passed" if repeat.state == "passed" else "failed",
            text={"pending": "", "passed": "It passed", "failed": "It failed"}.get(
                repeat.state, "It was cut off"
            ),
            url=repeat.url,
            run_id=run.id,
            attempt=repeat.attempt,
        )
        for before, repeat in pairwise(attempts)
        if before.state in RED_STATES
    ]


def control_record(case: Case, result: ControlResult) -> Experiment:
    control = result.dispatched
    assert control
    outcome = {"passed": "passed", "same": "failed", "different": "failed", "going": None}.get(
        result.shown, "none"
    )
    return Experiment.model_validate(
        {
            "kind": "control",
            "job": case.job.name,
            "workflow": case.run.workflow,
            "commit": case.controls.base_commit,
            "state": "running" if result.shown == "going" else "done",
            "runner_minutes": minutes(case.job, case.evidence.readings[case.job.id], control.tests),
            "tests": control.tests,
            "outcome": outcome,
            "text": _SHOWN.get(result.shown, capital(result.why)),
            "url": result.url,
            "run_id": control.run.id,
            "attempt": control.run.attempt,
            "dispatch": control.number,
        }
    )


def before_passing(snapshot: Snapshot) -> Snapshot:
    """Only the jobs that have passed on a repeat, each as it was when it last failed."""
    runs = []
    for run in snapshot.runs:
        passed = {job.name: job for job in run.jobs if job.state == "passed"}
        earlier = sorted((job for job in run.earlier_jobs if job.name in passed), key=lambda job: job.attempt)
        failed = {
            job.name: job
            for job in earlier
            if job.state == "failed" and job.attempt < passed[job.name].attempt
        }
        others = [
            job for job in [*earlier, *passed.values()] if job.name in failed and job is not failed[job.name]
        ]
        if failed:
            runs.append(run.model_copy(update={"jobs": list(failed.values()), "earlier_jobs": others}))
    return snapshot.model_copy(update={"runs": runs})


def passed_records(jobs: list[JobReport], evidence: Evidence, profile: Profile) -> list[Experiment]:
    """Takes the evidence of `before_passing`, and its judged jobs."""
    records = []
    for report in (job for job in jobs if job.failures and not job.folded_under):
        run = next(run for run in evidence.snapshot.runs if run.id == report.run_id)
        job = evidence.snapshot.jobs[report.id]
        green = next(
            other
            for other in run.earlier_jobs
            if (other.name, other.state) == (job.name, "passed") and other.attempt > job.attempt
        )
        *failed, last = repeat_records(
            green, run.model_copy(update={"earlier_jobs": [job, *run.earlier_jobs]})
        )
        cases = [Case(failure, job, run, evidence, profile) for failure in report.failures]
        links = [
            reason.text
            for case, failure in zip(cases, report.failures, strict=True)
            if failure.related != "unlikely" and not _is_known_flake(case)
            for reason in failure.reasons
            if reason.kind in _LINKS
        ]
        if not is_same_merge(cases[0], green.id):
            last = last.model_copy(update={"text": "It passed, but merged with a newer base commit"})
        elif links:
            text = f"It passed, so it is flaky, and the change may be why. {links[0]}"
            last = last.model_copy(update={"text": text, "suspicious": True})
        records += [*failed, last]
    return records


def _is_known_flake(case: Case) -> bool:
    """It fails so without the change too, and with the change no more often than that explains."""
    weighing = Weighing(case)
    return (
        bool(case.controls.same(case.controls.elsewhere))
        and len(weighing.failures) < weighing.failures_needed
    )
