"""Judges every job that did not pass."""

from amdbot.config import Profile, matches
from amdbot.model import RED_STATES, Evidence, Job, JobReport, Kind, Reason, Run
from amdbot.prose import listing
from amdbot.triage.cascades import find_roots, gave_up, is_red, only_reports
from amdbot.triage.case import Case
from amdbot.triage.relatedness import judge_failures
from amdbot.triage.table import severity
from amdbot.triage.unread import describe_unread

OTHERS = "Others"
_NEITHER = "The log shows neither a failure nor a pass"


def judge_jobs(evidence: Evidence, profile: Profile) -> list[JobReport]:
    """Every job of the snapshot, in its order."""
    roots, jobs = find_roots(evidence, profile), evidence.snapshot.jobs
    reports = {
        job.id: _judge_job(job, run, evidence, profile) for run in evidence.snapshot.runs for job in run.jobs
    }
    # Cascades with no root come first, as others may end in them.
    for job_id in sorted(roots, key=lambda job_id: bool(roots[job_id])):
        rollup = bool(roots[job_id]) and only_reports(jobs[job_id], profile)
        reports[job_id] = _as_cascade(reports[job_id], [reports[root.id] for root in roots[job_id]], rollup)
    return list(reports.values())


def required_checks(evidence: Evidence, profile: Profile) -> list[str]:
    return list(dict.fromkeys([*(evidence.snapshot.required_checks or []), *profile.jobs.required]))


def _is_required(job: Job, run: Run, evidence: Evidence, profile: Profile) -> bool:
    """By its name, or through a required check that reports on it or on its whole run."""
    names = required_checks(evidence, profile)
    checks = [c for c in evidence.snapshot.checks if c.name in names and run.external and c.run_id == run.id]
    return job.name in names or any(c.job_id == job.id or not (c.job_id or job.soft_failed) for c in checks)


def _judge_job(job: Job, run: Run, evidence: Evidence, profile: Profile) -> JobReport:
    reading = evidence.readings.get(job.id) if is_red(job) and not job.no_log else None
    cases = [Case(failure, job, run, evidence, profile) for failure in (reading.failures if reading else [])]
    failures = judge_failures(cases)
    problem = reading.problem if reading else None
    if run.external and job.state in RED_STATES and not failures and (problem or job.no_log):
        problem = describe_unread(job, problem or job.no_log or "", evidence)
    elif job.state == "failed" and not failures and not problem:
        problem = _NEITHER if reading else "Its log was not read"
    elif job.state == "unknown":
        problem = evidence.readings[job.id].problem or _NEITHER
    place = f"{run.workflow} / {job.name}".lower()
    return JobReport(
        id=job.id,
        name=job.name,
        state=job.state,
        run_id=run.id,
        workflow=run.workflow,
        url=job.url,
        group=next((group.name for group in profile.groups if matches(place, group.jobs)), OTHERS),
        required=_is_required(job, run, evidence, profile),
        failures=failures,
        related=min((f.related for f in failures), key=severity, default="unknown"),
        problem=problem,
    )


def _as_cascade(report: JobReport, roots: list[JobReport], rollup: bool) -> JobReport:
    """A cascade is as related as the worst of its roots."""
    related = min((root.related for root in roots), key=severity, default="unknown")
    if roots:
        text = f"It is red only because of {listing([root.name for root in roots])}"
        reason = Reason(kind=Kind.CASCADE, text=text, url=roots[0].url)
    elif gave_up(report.failures):
        reason = Reason(kind=Kind.CASCADE, text="It stopped waiting before the jobs ahead of it had ended")
    else:
        reason = Reason(
            kind=Kind.CASCADE, text="It is red because of another job, whose failure is not at hand"
        )
    verdict = {
        "class_": "cascade",
        "related": related,
        "reasons": [reason],
        "reproduce": None,
        "opinion": None,
    }
    failures = [failure.model_copy(update=verdict) for failure in report.failures]
    folded = {"folded_under": [root.id for root in roots], "rollup": rollup}
    return report.model_copy(update={"related": related, "failures": failures} | folded)
