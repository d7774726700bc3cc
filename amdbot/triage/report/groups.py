"""Lays judged jobs out as groups of rows, one row per cause."""

from collections import Counter

from amdbot.config import Profile
from amdbot.model import Group, JobLink, JobReport, JudgedFailure, Kind, Row
from amdbot.triage.jobs import OTHERS
from amdbot.triage.report.causes import Causes
from amdbot.triage.table import severity


def is_failure(job: JobReport) -> bool:
    """A job that ran out of time may be `cancelled`, like one that somebody stopped."""
    if job.state == "cancelled":
        return any(failure.class_ not in ("cancelled", "cascade") for failure in job.failures)
    return job.state == "failed"


def group_jobs(jobs: list[JobReport], profile: Profile) -> list[Group]:
    titles = {group.name: group.title for group in profile.groups}
    titles[OTHERS] = OTHERS if titles else "CI"
    rows = _rows(jobs)
    groups = []
    for name, title in titles.items():
        members = [job for job in jobs if job.group == name]
        red = [job for job in members if is_failure(job) and not job.rollup]
        states = Counter(job.state for job in members if not is_failure(job))
        if members:
            groups.append(
                Group(
                    name=name,
                    title=title,
                    failures=len(red),
                    likely=sum(job.related == "likely" for job in red),
                    passed=states["passed"],
                    pending=states["pending"],
                    skipped=states["skipped"],
                    cancelled=states["cancelled"],
                    rows=[row for group, row in rows if group == name],
                )
            )
    return groups


def _rows(jobs: list[JobReport]) -> list[tuple[str, Row]]:
    """Each row with its group's name, the worst first."""
    causes: dict[object, list[tuple[JobReport, JudgedFailure | None]]] = {}
    keys = Causes()
    for job in jobs:
        if is_failure(job) and not job.folded_under:
            failures: list[JudgedFailure | None] = [f for f in job.failures if f.class_ != "cancelled"]
            for failure in failures or [None]:
                causes.setdefault(_cause(job, failure, keys), []).append((job, failure))

    unplaced = [job for job in jobs if job.folded_under]
    rows = []
    for members in sorted(causes.values(), key=lambda m: severity(m[0][1].related if m[0][1] else "unknown")):
        first, failure = members[0]
        own = {job.id: job for job, _ in members}
        followers = [job for job in unplaced if own.keys() & job.folded_under]
        unplaced = [job for job in unplaced if not own.keys() & job.folded_under]
        if failure:
            failure = _merged([each for _, each in members if each])
        row = Row(
            related=failure.related if failure else "unknown",
            jobs=[_link(job) for job in own.values()],
            cascades=[_link(job) for job in followers if not job.rollup],
            rollups=[_link(job) for job in followers if job.rollup],
            failure=failure,
            problem=None if failure else first.problem,
            required=any(job.required or _holds_up_merge(job, jobs) for job in own.values()),
        )
        rows.append((first.group, row))
    # What is left follows from jobs that were cancelled, which have no row.
    problem = "It is red only because other jobs were cancelled"
    return rows + [
        (job.group, Row(related="unknown", jobs=[_link(job)], problem=problem, required=job.required))
        for job in unplaced
        if is_failure(job)
    ]


def _merged(failures: list[JudgedFailure]) -> JudgedFailure:
    """The first stands for all. It takes their tests, and the warning of one that may hide the change."""
    first = failures[0]
    tests = dict.fromkeys(test for each in failures for test in each.tests)
    hiding = [reason for each in failures for reason in each.reasons if reason.kind == Kind.HIDES_CHANGE]
    reasons = first.reasons + [reason for reason in hiding[:1] if reason not in first.reasons]
    return first.model_copy(update={"tests": list(tests), "reasons": reasons})


def _cause(job: JobReport, failure: JudgedFailure | None, keys: Causes) -> object:
    if failure is None:
        return job.id
    return job.group, keys.of(failure), failure.related, failure.reasons[0].kind


def _holds_up_merge(job: JobReport, jobs: list[JobReport]) -> bool:
    return any(other.required and job.id in other.folded_under for other in jobs)


def _link(job: JobReport) -> JobLink:
    return JobLink(id=job.id, name=job.name, url=job.url)
