"""Lists the further reads that a verdict needs. The pipeline fetches them, once."""

from amdbot.config import Profile
from amdbot.model import (
    BRANCH_EVENTS,
    Evidence,
    Failure,
    Id,
    Job,
    LogReading,
    PastResult,
    Run,
    Snapshot,
    Trait,
)
from amdbot.triage.controls import Controls, own_commits
from amdbot.triage.report.coverage import jobs_that_could_run

MAX_BASE_LOGS = 24
MAX_COVERAGE_LOGS = 40
MAX_GUESSED_LOGS = 12
MAX_OTHER_HEADS = 6
MAX_PASSING_LOGS = 8
MAX_RANGES = 6
MAX_COMPARED = 10
"""Of each failure's failed controls on the base branch, and of those elsewhere."""
LOOK_BACK = 10
"""So many base runs show most flakes."""


def open_failures(evidence: Evidence) -> list[tuple[Run, Job, Failure]]:
    """The failures on which history has a bearing."""
    return [
        (run, job, failure)
        for run in evidence.snapshot.runs
        for job in run.jobs
        if job.id in evidence.readings
        for failure in evidence.readings[job.id].failures
        if not failure.has(Trait.NO_RESULT)
    ]


def base_commit(job: Job, run: Run, evidence: Evidence, listed: list[Run]) -> str | None:
    """The commit that a job tested the change on: as its checkout says, else the base's tip at the time."""
    snapshot, reading = evidence.snapshot, evidence.readings.get(job.id)
    start = snapshot.change.base_sha if snapshot.change else None
    for checkout in reversed(reading.checkouts if reading else []):
        if run.sha.startswith(checkout.commit):
            return checkout.merged_into or run.base_sha or start
    if run.tests_head or not run.event.startswith("pull_request"):
        return run.base_sha or start
    return next((other.sha for other in _before(run, listed, snapshot)), None)


def _before(run: Run, listed: list[Run], snapshot: Snapshot) -> list[Run]:
    own, then = own_commits(snapshot), run.created_at
    return [o for o in listed if o.sha not in own and o.created_at and then and o.created_at <= then]


def _has_result(base_run: Run, run: Run) -> bool:
    """A run in which a job reaches its time limit ends as cancelled."""
    ends = ("cancelled", "timed_out") if any(job.timed_out for job in run.jobs) else ()
    return base_run.conclusion in ("success", "failure", *ends)


def base_runs_to_read(run: Run, listed: list[Run], snapshot: Snapshot) -> list[Run]:
    """Of a listing, newest first: the base's state when `run` began, and the newest, which may hold a fix."""
    own, earlier = own_commits(snapshot), _before(run, listed, snapshot)
    ended = [other for other in listed if other.sha not in own and _has_result(other, run)]
    chosen = ended[:1] if snapshot.pr and snapshot.pr.open else []
    # The failing job may have ended in a run that has not.
    chosen += earlier[:1] + [other for other in earlier if other in ended][:2]
    return list({other.id: other for other in chosen}.values())


def older_runs_to_read(run: Run, listed: list[Run], evidence: Evidence) -> list[Run]:
    """The base's last runs, if some failed, history lacks them, and a failure is still open."""
    recent = [o for o in _before(run, listed, evidence.snapshot) if _has_result(o, run)][:LOOK_BACK]
    for own, job, failure in open_failures(evidence):
        controls = Controls(failure, job, own, evidence)
        is_known = len(controls.on_base) >= len(recent) or (
            failure.specific and controls.same(controls.at_base_commit)
        )
        worth_it = (
            failure.threshold
            or _needs_a_record(evidence, job, failure)
            or any(o.conclusion != "success" or o.attempt > 1 for o in recent)
        )
        if own.id == run.id and worth_it and not is_known:
            known = {control.result.run_id for control in controls.on_base}
            return [other for other in recent if other.id not in known]
    return []


def _needs_a_record(evidence: Evidence, job: Job, failure: Failure) -> bool:
    """A hang in changed code is blamed only after many passes in a row."""
    return bool(evidence.source.about(job.id, failure.fingerprint).calls) and not failure.has(
        Trait.REPEATABLE | Trait.NEVER_FLAKY | Trait.MACHINE
    )


def passing_logs(evidence: Evidence, base_runs: list[Run], profile: Profile) -> list[Job]:
    """The last passing base job of each job whose failure is vague, or whose log has errors outside it."""

    def has_other_errors(job: Job) -> bool:
        lines = evidence.readings[job.id].error_lines or []
        return any(line.role in ("error", "chatter") and line.failure is None for line in lines)

    green = [job for run in base_runs for job in run.jobs if job.state == "passed"]
    failures = open_failures(evidence)
    doubtful = [job for _, job, f in failures if not (f.specific and f.rule and f.tests)]
    doubtful += [job for _, job, _ in failures if has_other_errors(job)]
    found = {other.id: other for job in doubtful if (other := same_job(job, green, profile))}
    return list(found.values())[:MAX_PASSING_LOGS]


def same_job(job: Job, others: list[Job], profile: Profile) -> Job | None:
    """The first of the same name, else the first that is another shard of it."""
    alike = [other for other in others if profile.platform(other.name) == profile.platform(job.name)]
    return min(alike, key=lambda other: other.name != job.name, default=None)


def earlier_logs(evidence: Evidence, base_runs: list[Run], profile: Profile) -> list[Job]:
    """The jobs that could serve as controls: of the base runs, newest first, and of earlier attempts."""
    failures = open_failures(evidence)
    platforms = {profile.platform(job.name) for _, job, _ in failures}
    others = [job for run in base_runs for job in run.jobs + run.earlier_jobs]
    others += [job for run in evidence.snapshot.runs for job in run.earlier_jobs]
    broken = [job for job in others if job.is_broken]
    red = [job for job in broken if profile.platform(job.name) in platforms]

    # Beside a red shard, only its log shows that a green one ran a test. That matters for a test in reach.
    sharded = {
        profile.platform(job.name)
        for _, job, failure in failures
        if profile.platform(job.name) != job.name
        and evidence.source.about(job.id, failure.fingerprint).routes
    }
    green: list[Job] = []
    for run in base_runs:
        mixed = sharded & {profile.platform(job.name) for job in run.jobs if job.state != "passed"}
        green += [job for job in run.jobs if job.state == "passed" and profile.platform(job.name) in mixed]
        sharded -= {profile.platform(job.name) for job in run.jobs if job.state == "passed"}

    # Only a log gives a green job's image and packages, where one shard's stands for all, and its figures.
    readings = evidence.readings
    set_up = {
        profile.platform(j.name) for _, j, _ in failures if readings[j.id].image or readings[j.id].packages
    }
    measured = {job.name for _, job, failure in failures if failure.has(Trait.MEASURED)}
    for run in base_runs:
        passed = {profile.platform(job.name): job for job in run.jobs if job.state == "passed"}
        green += [job for platform, job in passed.items() if platform in set_up]
        green += [job for job in run.jobs if job.state == "passed" and job.name in measured]
        set_up -= passed.keys()
    return list({job.id: job for job in red + green}.values())[:MAX_BASE_LOGS]


def red_on_base_too(evidence: Evidence, base_runs: list[Run]) -> list[Job]:
    """The base branch's last run of each failed job, where that failed too."""
    failed = {job.name for _, job, _ in open_failures(evidence)}
    last = {job.name: job for run in reversed(base_runs) for job in run.jobs if job.name in failed}
    return [job for job in last.values() if job.is_broken and not job.no_log]


def coverage_logs(evidence: Evidence, profile: Profile) -> list[Job]:
    """The green jobs that could have run a test of the change, those of changed tests first."""
    tests_first = sorted(evidence.snapshot.jobs.values(), key=lambda job: "test" not in job.name.lower())
    wanted: list[Job] = []
    for test in sorted(evidence.source.covering_tests, key=lambda test: test.how != "changed"):
        wanted += jobs_that_could_run(test, evidence, profile)
        if profile.registry is None and not profile.steps.files:
            wanted += tests_first[:MAX_GUESSED_LOGS]
    return list({job.id: job for job in wanted if job.state == "passed"}.values())[:MAX_COVERAGE_LOGS]


def jobs_to_compare(results: list[PastResult], reading: LogReading) -> list[Id]:
    """Of one failed job's past results, the jobs whose readings its failures are set beside."""

    def newest(found: list[PastResult], most: int) -> list[Id]:
        attempts = list(dict.fromkeys((result.run_id, result.attempt) for result in found))[:most]
        return [result.job_id for result in found if (result.run_id, result.attempt) in attempts]

    # A log that the user gave has no event.
    on_base = [result for result in results if result.event in (*BRANCH_EVENTS, "")]
    elsewhere = [result for result in results if result.event not in (*BRANCH_EVENTS, "")]
    has_figures = any(failure.threshold for failure in reading.failures)
    chosen = newest([result for result in on_base if result.fingerprint], MAX_COMPARED)
    chosen += newest([result for result in elsewhere if result.fingerprint], MAX_COMPARED)
    chosen += newest(
        [result for result in on_base if not result.fingerprint], MAX_COMPARED if has_figures else 4
    )
    return list(dict.fromkeys(chosen))


def commit_ranges(evidence: Evidence) -> list[tuple[str, str]]:
    """The base commit with each that stands in for it, and with the nearest that fail alike."""
    ranges = []
    for run, job, failure in open_failures(evidence):
        controls = Controls(failure, job, run, evidence)
        nearest = [] if controls.at_base_commit else controls.before[:1]
        nearest += [] if controls.same(controls.at_base_commit) else controls.same(controls.before)[:1]
        if base := controls.base_commit:
            ranges += [(control.result.sha, base) for control in nearest + controls.same(controls.after)[-1:]]
    return list(dict.fromkeys(ranges))[:MAX_RANGES]


def other_heads(evidence: Evidence) -> list[str]:
    """Other PRs' commits with the same failure: they count once they are shown not to hold this change."""
    heads: list[str] = []
    for run, job, failure in open_failures(evidence):
        controls = Controls(failure, job, run, evidence)
        if not controls.same(controls.at_base_commit):
            by_author = {
                c.result.author: c.result.sha for c in reversed(controls.same(controls.on_other_branches))
            }
            heads += list(by_author.values())[-3:]
    return list(dict.fromkeys(heads))[:MAX_OTHER_HEADS]
