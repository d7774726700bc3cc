"""Where a commit's CI stands, once its jobs are judged: what failed, and what has no result."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from amdbot.config import Profile, matches
from amdbot.model import (
    RED_STATES,
    Check,
    Coverage,
    Evidence,
    Experiment,
    Group,
    JobReport,
    JobState,
    JudgedFailure,
    Kind,
    Reason,
    Related,
    Row,
    Run,
    Verdict,
)
from amdbot.prose import code, count, listing
from amdbot.triage.experiments.planner import plan_experiments
from amdbot.triage.jobs import required_checks
from amdbot.triage.report.coverage import Overlooked, overlooked_failures
from amdbot.triage.report.groups import is_failure
from amdbot.triage.report.since_commit import red_before
from amdbot.triage.report.untested import Untested
from amdbot.triage.table import severity

LONGEST_STILL = timedelta(days=2)
"""With no job starting or ending. A wait for a runner is usually ended after one day."""


@dataclass(frozen=True)
class Standing:
    jobs: list[JobReport]
    groups: list[Group]
    coverage: list[Coverage]
    evidence: Evidence
    profile: Profile

    def rows(self, related: Related | None = None) -> list[Row]:
        rows = (row for group in self.groups for row in group.rows if related in (None, row.related))
        return sorted(rows, key=lambda row: (severity(row.related), not row.required))

    @cached_property
    def outdated(self) -> bool:
        """The PR has a newer commit or run, or a run has a later attempt."""
        snapshot = self.evidence.snapshot
        rerun = any(job.attempt > run.attempt for run in snapshot.runs for job in run.earlier_jobs)
        return rerun or snapshot.is_superseded

    @cached_property
    def experiments(self) -> list[Experiment]:
        may_start = self._may_merge and not self.failed_reads
        return plan_experiments(self.jobs, self.evidence, self.profile, may_start=may_start)

    @cached_property
    def untested(self) -> Untested:
        return Untested(self.jobs, self.coverage, self.evidence, self.profile)

    @cached_property
    def overlooked(self) -> Overlooked | None:
        return overlooked_failures(self.evidence)

    @cached_property
    def gates(self) -> list[tuple[JobReport, JudgedFailure]]:
        """The gates that keep tests from running, less those of jobs that a PR has to opt in to."""
        return [
            (job, failure)
            for job in self.jobs
            for failure in job.failures
            if any(reason.kind == Kind.GATE for reason in failure.reasons)
            and not matches(failure.details.get("label", ""), self.profile.jobs.opt_in_labels)
        ]

    @cached_property
    def pending(self) -> list[JobReport]:
        return [job for job in self.jobs if job.state == "pending"]

    @cached_property
    def cancelled(self) -> list[JobReport]:
        return [job for job in self.jobs if job.state == "cancelled" and not is_failure(job)]

    @cached_property
    def left_red(self) -> list[str]:
        """On the default branch: the jobs that failed when they last ran, and have no result now."""
        return list(dict.fromkeys(job.name for _, job in red_before(self.evidence.snapshot)))

    @cached_property
    def unfinished_runs(self) -> list[Run]:
        return [run for run in self.evidence.snapshot.runs if run.status != "completed"]

    @cached_property
    def unapproved_runs(self) -> list[Run]:
        runs = self.evidence.snapshot.runs
        return [run for run in runs if run.conclusion == "action_required" or run.status == "waiting"]

    @cached_property
    def stillborn_runs(self) -> list[Run]:
        """Runs that ended badly with no red job to show for it, as when the workflow file is broken."""
        if self.evidence.snapshot.partial:
            return []
        fine = (None, "success", "skipped", "neutral", "action_required")
        runs = (run for run in self.evidence.snapshot.runs if run.conclusion not in fine)
        return [run for run in runs if not any(job.state in RED_STATES for job in run.jobs)]

    @cached_property
    def wedged_runs(self) -> list[Run]:
        """A service can leave a run in progress for ever."""
        runs = (run for run in self.unfinished_runs if run not in self.unapproved_runs)
        return [run for run in runs if _is_wedged(run, self.evidence.snapshot.taken_at)]

    @cached_property
    def required(self) -> dict[str, set[JobState]]:
        """By required check, the states of the jobs and other checks of that name."""
        results: list[JobReport | Check] = [*self.jobs, *self.evidence.snapshot.checks]
        names = required_checks(self.evidence, self.profile)
        return {name: {each.state for each in results if each.name == name} for name in names}

    @cached_property
    def awaited_checks(self) -> list[str]:
        """Those that the base branch requires and that have no result, less the jobs that will have logs.

        A profile's are left out: it cannot say which branch requires them.
        """
        snapshot, going = self.evidence.snapshot, {job.run_id for job in self.pending}
        own = {job.name for job in snapshot.jobs.values() if not job.no_log}
        own |= {check.name for check in snapshot.checks if check.run_id in going}
        required = snapshot.required_checks or []
        names = [name for name in required if name not in own and self.required[name] <= {"pending"}]
        return names if self._may_merge else []

    @cached_property
    def red_checks(self) -> list[Check]:
        """Required checks that failed, and that no red job explains, so that there is no log to judge."""
        checks = self.evidence.snapshot.checks if self._may_merge else []
        red = [check for check in checks if check.name in self.required and check.state in RED_STATES]
        red_runs = {job.run_id for job in self.jobs if job.state in RED_STATES and self._is_external(job)}
        return [check for check in red if check.run_id not in red_runs]

    @cached_property
    def unread_checks(self) -> list[JobReport]:
        """Other services' failed jobs of which there is no log. A rerun would not bring one."""
        readings = self.evidence.readings
        unread = (job for job in self.jobs if job.state == "failed" and not job.failures)
        lasting = (job for job in unread if not (job.id in readings and readings[job.id].retryable))
        return [job for job in lasting if self._is_external(job)]

    @cached_property
    def blocked(self) -> list[JobReport]:
        """The jobs that wait for a person to let them run."""
        by_id = self.evidence.snapshot.jobs
        return [job for job in self.jobs if by_id[job.id].blocked]

    def _is_external(self, job: JobReport) -> bool:
        return any(run.external and run.id == job.run_id for run in self.evidence.snapshot.runs)

    @cached_property
    def failed_reads(self) -> list[str]:
        readings = self.evidence.readings
        red = (job for job in self.jobs if job.state in RED_STATES and job.id in readings)
        unread = ((job, reading) for job in red if (reading := readings[job.id]).retryable)
        logs = [f"{code(job.name)}: {reading.problem or reading.report_problem}" for job, reading in unread]
        return self.evidence.failed_reads + logs

    @cached_property
    def unjudged(self) -> list[str]:
        jobs = [job for job in self.jobs if job.state in (*RED_STATES, "unknown") and _lacks_a_verdict(job)]
        names = [job.name for job in jobs] + [run.workflow for run in self.stillborn_runs]
        # Check runs are left out, or a fine-grained token, which cannot be given them, could never pass.
        names += ["commit statuses"] * ("statuses" in self.evidence.snapshot.denied)
        return names + [check.name for check in self.red_checks]

    @property
    def _may_merge(self) -> bool:
        pr = self.evidence.snapshot.pr
        return pr is not None and pr.open and not self.outdated

    @cached_property
    def gaps(self) -> list[str]:
        """Prose: each thing that keeps CI from being complete."""
        denied = " or ".join(self.evidence.snapshot.unseen_results)
        return self.gaps_in_ci + [f"the token may not read the commit's {denied}"] * bool(denied)

    @cached_property
    def gaps_in_ci(self) -> list[str]:
        """Those that are not the token's doing."""
        unread = [job for job in self.jobs if is_failure(job) and not job.failures and not job.folded_under]
        silent = [job for job in self.jobs if job.state == "unknown"]
        waiting = [] if self.pending else [r for r in self.unfinished_runs if r not in self.wedged_runs]
        red_checks = [check.name for check in self.red_checks]
        partial = self.evidence.snapshot.partial
        nothing_ran = all(job.state == "skipped" for job in self.jobs) and not partial
        unlisted = [r for r in self.evidence.snapshot.runs if r.may_lack_jobs and r.status == "completed"]
        untested = self.untested
        held_back, masked, unreached = untested.held_back, untested.masked, untested.unreached_tests
        gaps = {
            f"{count(len(self.pending), 'job')} still queued or running": self.pending,
            f"{_workflows(waiting)} not finished": waiting,
            f"{_workflows(self.wedged_runs)} seems stuck": self.wedged_runs,
            f"{_workflows(self.unapproved_runs)} waiting for approval": self.unapproved_runs,
            f"{_workflows(self.stillborn_runs)} ended without running its jobs": self.stillborn_runs,
            f"a gate stopped {listing([job.workflow or job.name for job, _ in self.gates])}": self.gates,
            f"{count(len(held_back), 'job')} ran no test because another failed first": held_back,
            f"the changed {listing([entry.path for entry in unreached])} was not reached": unreached,
            f"the rerun of {listing([job.name for job in masked])} did not get as far as its tests": masked,
            _hiding(untested.hidden): untested.hidden,
            "no test can run while the PR has conflicts": untested.by_conflicts,
            "every test job was skipped": untested.skipped_all and not nothing_ran,
            f"{count(len(self.cancelled), 'job')} cancelled": self.cancelled,
            f"{count(len(unread), 'job')} with nothing to read": unread,
            f"{count(len(silent), 'log')} with no sign of a failure or a pass": silent,
            "some runs or jobs could not be listed": partial,
            f"{_workflows(unlisted)} may have more jobs than posted a status": unlisted,
            "part of the evidence could not be fetched": self.failed_reads and not partial,
            f"required {listing(self.awaited_checks)} has no result": self.awaited_checks,
            f"required {listing(red_checks)} failed, with no log to judge": red_checks,
            f"{listing(self.left_red)} last failed, and has no result for this commit": self.left_red,
            "no job ran": nothing_ran,
        }
        return [text for text, present in gaps.items() if present]

    @cached_property
    def verdict(self) -> Verdict:
        if self.rows("likely"):
            return "pr_caused"
        if self.rows("possibly"):
            return "needs_review"
        if self.gaps or self.rows("unknown"):
            return "incomplete"
        return "unrelated" if self.rows() else "green"


def _lacks_a_verdict(job: JobReport) -> bool:
    return job.related == "unknown" or any(
        failure.related == "unknown" and failure.class_ != "cancelled" for failure in job.failures
    )


def _is_wedged(run: Run, now: datetime) -> bool:
    if run.jobs and all(job.no_log for job in run.jobs):
        return False  # A check may wait for a person, as that of a license agreement does.
    times = [at for job in run.jobs for at in (job.started_at, job.completed_at) if at]
    last = max(times, default=now) if run.started_at is None else max([run.started_at, *times])
    return now - last > LONGEST_STILL


def _hiding(hidden: list[tuple[JobReport, Reason]]) -> str:
    how = "".join(f" ({reason.text[0].lower()}{reason.text[1:]})" for _, reason in hidden[:1])
    names = list(dict.fromkeys(job.name for job, _ in hidden))
    where = listing(names) if len(names) <= 3 else f"each of {len(names)} jobs"
    return f"a failure in {where} may hide one from the change{how}"


def _workflows(runs: list[Run]) -> str:
    return listing([run.workflow for run in runs])
