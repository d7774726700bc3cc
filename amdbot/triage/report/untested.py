"""Tests that a change called for and did not get, though their run has ended."""

import re
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from amdbot.config import Profile
from amdbot.model import Coverage, Evidence, Id, JobReport, Kind, Reason
from amdbot.triage.cascades import callee, is_rollup
from amdbot.triage.knowledge import NAMES
from amdbot.triage.report.groups import is_failure

SKIP_DELAY = timedelta(seconds=60)
"""A job that is skipped this soon after another failed is taken to have needed that one."""


@dataclass(frozen=True)
class Untested:
    jobs: list[JobReport]
    coverage: list[Coverage]
    evidence: Evidence
    profile: Profile

    @cached_property
    def held_back(self) -> list[JobReport]:
        """The jobs that ran no test because another failed. Gates speak for themselves."""
        gated = {job.run_id for job in self.jobs if any(f.class_ == "gate" for f in job.failures)}
        checks = [
            job
            for job in self.jobs
            if job.state == "skipped" and not re.search(NAMES["checks_nothing"], job.name.lower())
        ]
        jobs = {
            job.id: job
            for job in self._test_jobs + checks
            if self._calls_for_tests and not is_rollup(job.name, self.profile)
        }
        return [job for job in jobs.values() if job.run_id not in gated and self._was_held_back(job)]

    @cached_property
    def unreached_tests(self) -> list[Coverage]:
        """Changed tests whose job stopped before them."""
        return [entry for entry in self.coverage if entry.how == "changed" and entry.status == "not_reached"]

    @cached_property
    def hidden(self) -> list[tuple[JobReport, Reason]]:
        """The jobs in which a failure that is not the change's kept the change from being tested, and how."""
        reasons = ((job, reason) for job in self.jobs for f in job.failures for reason in f.reasons)
        return [(job, reason) for job, reason in reasons if reason.kind == Kind.HIDES_CHANGE]

    @cached_property
    def cut_off(self) -> list[JobReport]:
        """The jobs that their runner or the network stopped."""
        stopped = [job for job in self.jobs if job.failures and self._calls_for_tests]
        return [job for job in stopped if all(f.reasons[0].kind == Kind.INFRASTRUCTURE for f in job.failures)]

    @cached_property
    def masked(self) -> list[JobReport]:
        """Reruns that were cut off, and so say nothing of the failure that they were to settle."""
        runs = self.evidence.snapshot.runs
        failed = {(run.id, job.name) for run in runs for job in run.earlier_jobs if job.state != "passed"}
        return [job for job in self.cut_off if (job.run_id, job.name) in failed]

    @cached_property
    def skipped_all(self) -> bool:
        """Nothing is red or pending, and only chores ran."""
        chores = (
            job.state == "passed"
            and (re.search(NAMES["tests_nothing"], job.name.lower()) or is_rollup(job.name, self.profile))
            for job in self.jobs
            if job.state != "skipped"
        )
        # A step that waits for a person counts as a test, whatever its label.
        blocked = [job for job in self.evidence.snapshot.jobs.values() if job.blocked]
        states = {job.state for job in self._test_jobs}
        return (states == {"skipped"} or bool(blocked and self._calls_for_tests)) and all(chores)

    @cached_property
    def by_conflicts(self) -> bool:
        """A PR that cannot be merged gets only the runs that do not check it out."""
        snapshot = self.evidence.snapshot
        tested = any(run.event in ("pull_request", "push") for run in snapshot.runs)
        return snapshot.pr is not None and snapshot.pr.has_conflicts and not tested

    @cached_property
    def stopped_runs(self) -> set[Id]:
        """The runs in which a failure kept other tests from running."""
        pages = {(entry.url or "").partition("#step:")[0] for entry in self.unreached_tests}
        return {job.run_id for job in self.held_back} | {job.run_id for job in self.jobs if job.url in pages}

    @cached_property
    def _calls_for_tests(self) -> bool:
        code = any(e.role in ("code", "pins") and not e.comment_only for e in self.evidence.source.edits)
        tests = any(e.how == "changed" and e.status in ("not_run", "not_reached") for e in self.coverage)
        return self.evidence.snapshot.scope == "commit" and (code or tests)

    @cached_property
    def _test_jobs(self) -> list[JobReport]:
        named = [job for job in self.jobs if re.search(NAMES["runs_code"], callee(job.name).lower())]
        return [job for job in named if self._calls_for_tests and not is_rollup(job.name, self.profile)]

    def _was_held_back(self, report: JobReport) -> bool:
        by_id = self.evidence.snapshot.jobs
        job = by_id[report.id]
        if job.state == "failed":
            skipped = [step.name for step in job.steps if step.conclusion == "skipped"]
            return bool(report.folded_under) and any(
                re.search(NAMES["runs_code"], name.lower()) for name in skipped
            )
        red = (by_id[other.id] for other in self.jobs if other.run_id == report.run_id and is_failure(other))
        ends = (other.completed_at for other in red if other.completed_at)
        at = job.started_at if job.state == "skipped" and not job.blocked else None
        return at is not None and any(end <= at <= end + SKIP_DELAY for end in ends)
