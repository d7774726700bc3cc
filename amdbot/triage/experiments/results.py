"""The runs of one failure's job at the base commit, each with what it shows."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from amdbot.config import matches
from amdbot.model import Job, LogReading, TestId, Trait
from amdbot.model.trials import DispatchedControl
from amdbot.prose import code, listing
from amdbot.triage.case import Case
from amdbot.triage.controls import Control

Shown = Literal["passed", "same", "different", "unfit", "lost", "going"]
"""Another try would again be `different` or `unfit`, whereas a `lost` one merely had no result."""

LONG_AGO = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True, eq=False)
class ControlResult:
    shown: Shown
    why: str = ""
    """Prose, for one that neither passed nor failed in the same way."""
    url: str | None = None
    started: datetime = LONG_AGO
    runner: str | None = None
    reading: LogReading | None = None
    dispatched: DispatchedControl | None = None
    is_rerun: bool = False

    @property
    def is_experiment(self) -> bool:
        return self.is_rerun or self.dispatched is not None

    @property
    def is_partial(self) -> bool:
        return bool(self.dispatched and self.dispatched.tests)


def control_results(case: Case) -> list[ControlResult]:
    """Newest first."""
    controls, trials = case.controls, case.evidence.trials
    own = controls.at_base_commit or [c for c in controls.before[:1] if is_current(case, c) and not c.failed]
    dispatched = trials.dispatched.get(case.job.id, []) if trials else []
    results = [*(_of_dispatch(case, each) for each in dispatched), *(_of_base_run(case, c) for c in own)]
    return sorted(results, key=lambda result: result.started, reverse=True)


def is_current(case: Case, control: Control) -> bool:
    """Nothing but docs lies between that run's commit and the base commit."""
    paths = case.controls.paths_between(control)
    return control in case.controls.at_base_commit or (
        paths is not None and all(matches(path, case.profile.paths.docs) for path in paths)
    )


def _of_base_run(case: Case, control: Control) -> ControlResult:
    result, trials = control.result, case.evidence.trials
    base = trials.base_jobs.get(case.job.id) if trials else None
    jobs = base.attempts if base and base.run.id == result.run_id else []
    started = next((job.started_at for job in jobs if job.attempt == result.attempt), None)
    shown, why = _compared(case, control.readings) if control.failed else ("passed", "")
    reading = next(iter(control.readings), None)
    at = started or result.at or LONG_AGO
    return ControlResult(shown, why, result.url, at, result.runner, reading, is_rerun=result.attempt > 1)


def _of_dispatch(case: Case, control: DispatchedControl) -> ControlResult:
    run, job = control.run, control.job
    shown, why = _judge_dispatch(case, control)
    started = (job and job.started_at) or run.created_at or LONG_AGO
    url, runner = (job.url, job.runner) if job else (run.url, None)
    return ControlResult(shown, why, url, started, runner, control.reading, control)


def _judge_dispatch(case: Case, control: DispatchedControl) -> tuple[Shown, str]:
    job, reading = control.job, control.reading
    if control.run.status != "completed":
        return "going", ""
    if job is None:
        is_lost = control.run.conclusion == "cancelled"
        return ("lost", "it was cancelled") if is_lost else ("unfit", "no job of its run stands for this one")
    if reading is None or reading.problem or reading.outcome == "unknown":
        return "lost", "it left no log that tells its result"
    if job.labels and case.job.labels and _kind(job) != _kind(case.job):
        return "unfit", f"it ran on {listing(job.labels)}, and the job on {listing(case.job.labels)}"
    shown, why = _compared(case, [reading]) if reading.failures else ("passed", "")
    if shown != "lost" and not _is_at(case.controls.base_commit or "", control, reading):
        return "unfit", "its log does not show that it checked out the base commit"
    outcomes = _outcomes(case, reading)
    if shown == "different" and outcomes == {"passed"} and not reading.stopped_early:
        return "passed", ""
    # A runner that lists no tests is taken at its word.
    if shown == "passed" and (reading.tested_nothing or (reading.tests and outcomes - {"passed"})):
        return "unfit", "it did not run the failing test"
    return shown, why


def _compared(case: Case, readings: list[LogReading]) -> tuple[Shown, str]:
    outcome, difference, _ = case.controls.comparer.compare(case.failure, readings)
    if outcome == "same":
        return "same", ""
    failures = [failure for reading in readings for failure in reading.failures]
    if failures and all(failure.has(Trait.MACHINE | Trait.NO_RESULT) for failure in failures):
        return "lost", f"it was cut off by {code(failures[0].headline.text, 100)}"
    return "different", f"it failed, but not provably in the same way: {difference}"


def _kind(job: Job) -> set[str]:
    return {label.lower() for label in job.labels}


def _is_at(sha: str, control: DispatchedControl, reading: LogReading) -> bool:
    """A kept workspace names another commit first, and a later checkout may be of another repository."""
    for checkout in reversed(reading.checkouts):
        if checkout.merged_into is None and sha.startswith(checkout.commit):
            return True
        if checkout.merged_into or control.run.sha.startswith(checkout.commit):
            return False
    return not reading.checkouts and control.run.sha == sha


def _outcomes(case: Case, reading: LogReading) -> set[str | None]:
    """Of the failing tests there. A file's result stands for its cases, where none of them is listed."""
    found = {result.test: result.outcome for result in reading.tests}
    listed = {test.file for test in found if test.case and found[test] != "failed"}

    def outcome(test: TestId) -> str | None:
        # A file that is run by itself names its cases without a path.
        own = found.get(test) or found.get(TestId(".".join(test.names)))
        return own or (None if test.file in listed else found.get(test.file))

    return set(map(outcome, case.failure.tests))
