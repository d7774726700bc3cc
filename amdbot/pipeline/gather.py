"""Builds the `Evidence` of every report: for a run, local logs, a snapshot, the demo or a suspect commit.

It only reads, and fills caches. `record` and `post` come after it.
"""

from collections.abc import Callable
from typing import TypeVar

from amdbot.errors import AmdbotError
from amdbot.model import Evidence, Id, Job, LogReading, Run, SourceFacts
from amdbot.pipeline.readings import JobReader
from amdbot.pipeline.result import Triage
from amdbot.pipeline.sources import Log, Past, Revisions, Sources
from amdbot.prose import code, count, listing
from amdbot.providers import Temporary
from amdbot.triage import is_red, plan

T = TypeVar("T")

_NO_BASE_RUNS = "The base branch's runs could not be looked up"


def gather(sources: Sources, progress: Callable[[str], None] = lambda _: None) -> Triage:
    snapshot, profile, past = sources.snapshot, sources.profile, sources.past
    # Building a validator for all that it can hold would be 2% of a small command's time.
    evidence = sources.saved or Evidence.model_construct(snapshot=snapshot)
    reader = JobReader(sources.logs, profile, text_only=snapshot.scope == "logs", why=sources.why)
    reader.readings |= sources.readings
    notes: list[str] = []
    failed: list[str] = []

    progress("Reading logs")
    red = [job for job in snapshot.jobs.values() if is_red(job)]
    reader.read(red)
    evidence = _with_readings(evidence, reader.readings)

    progress("Looking at the base branch")
    base_runs: list[Run] = _or_note(lambda: past.base_runs(evidence), [], _NO_BASE_RUNS, failed, failed)
    passing = past.passing_jobs(evidence, base_runs)
    reader.read_beside(red, passing)
    evidence = _with_readings(evidence, reader.best)

    progress("Reading the change")
    revisions = _or_note(sources.revisions, Revisions(), "Judged without the git tree", failed, notes)
    evidence = evidence.model_copy(update={"source": _source_facts(sources, evidence.readings, revisions)})

    progress("Comparing with history")
    evidence = _with_history(evidence, base_runs, passing, reader, sources)
    older: list[Run] = _or_note(
        lambda: past.older_runs(evidence, base_runs), [], _NO_BASE_RUNS, failed, failed
    )
    if older:
        base_runs = base_runs + older
        evidence = _with_history(evidence, base_runs, passing, reader, sources)

    if unread := [
        log for job_id, log in reader.missing.items() if log.retryable and job_id not in snapshot.jobs
    ]:
        failed.append(f"{count(len(unread), 'log')} of other runs could not be read. {unread[0].problem}")
    notes += _unread_base_logs(evidence, base_runs, reader, past) + _unread_reports(evidence)
    history = evidence.history
    failed = list(dict.fromkeys(history.failed_reads + failed))
    history = history.model_copy(update={"notes": history.notes + notes, "failed_reads": failed})
    evidence = evidence.model_copy(update={"history": history})
    # The logs that came with their readings were not fetched, and are on disk.
    at_hand = reader.files | dict(sources.logs.fetch([job for job in red if job.id in sources.readings]))
    logs = {job.id: log for job in red if isinstance(log := at_hand.get(job.id), Log)}
    return Triage(evidence, profile, logs, revisions, base_runs, reader.readings)


def _with_history(
    evidence: Evidence, base_runs: list[Run], passing: list[Job], reader: JobReader, sources: Sources
) -> Evidence:
    """Reads the logs of the controls, and those that show which tests ran."""
    earlier = plan.earlier_logs(evidence, base_runs, sources.profile)
    wanted = [
        job
        for job in earlier + plan.coverage_logs(evidence, sources.profile)
        if job.id not in reader.readings
    ]
    reader.readings |= sources.past.stored_readings(wanted)
    reader.read(wanted)
    # Where a passing log changed our cause, the controls must be read in the same way.
    recast = [job for job in evidence.snapshot.jobs.values() if reader.has_other_causes_beside(job)]
    reader.read_beside([job for job in earlier if plan.same_job(job, recast, sources.profile)], passing)
    return sources.past.add_facts(_with_readings(evidence, reader.best), base_runs, reader.best)


def _unread_base_logs(evidence: Evidence, base_runs: list[Run], reader: JobReader, past: Past) -> list[str]:
    unread = [job for job in plan.red_on_base_too(evidence, base_runs) if job.id not in reader.readings]
    stored = past.stored_readings(unread) if unread else {}
    if not (names := [job.name for job in unread if job.id not in stored]):
        return []
    return [
        f"A triage reads {plan.MAX_BASE_LOGS} logs of the base branch, which left out those of "
        f"{listing(names)}. They are red there too: run `amdbot sync`, and ask again"
    ]


def _unread_reports(evidence: Evidence) -> list[str]:
    jobs: dict[str, list[str]] = {}
    for job_id, reading in evidence.readings.items():
        if reading.report_problem:
            jobs.setdefault(reading.report_problem, []).append(evidence.snapshot.jobs[job_id].name)
    notes = [f"The test reports of {listing(names)} were not read: {why}" for why, names in jobs.items()]
    return [note for note in notes if note not in evidence.history.notes]


def _with_readings(evidence: Evidence, readings: dict[Id, LogReading]) -> Evidence:
    """Takes those of the commit's own jobs."""
    own = {job_id: readings[job_id] for job_id in evidence.snapshot.jobs if job_id in readings}
    return evidence.model_copy(update={"readings": evidence.readings | own})


def _source_facts(sources: Sources, readings: dict[Id, LogReading], revisions: Revisions) -> SourceFacts:
    """What the change touches, and how that is linked to each failure."""
    snapshot, profile, saved = sources.snapshot, sources.profile, sources.saved
    if saved and _fingerprints(saved.readings) == _fingerprints(readings):
        return saved.source
    if (change := snapshot.change) is None:
        return SourceFacts()
    from amdbot.source import examine

    with revisions.open() as trees:
        merges, notes = revisions.merges(trees, change, _merged_into(snapshot.runs, readings))
        facts = examine(
            change, snapshot.runs, readings, profile, trees.head, trees.base, sources.cache, merges
        )
        facts = facts.model_copy(update={"notes": facts.notes + notes})
        if not profile.portability.unhipified:
            return facts
        from amdbot.source.portability import check_portability

        found = check_portability(change, profile, trees.head, trees.base)
        return facts.model_copy(update={"portability": found})


def _merged_into(runs: list[Run], readings: dict[Id, LogReading]) -> dict[Id, str]:
    """By failed job, the base commit that its log says the change was merged into."""
    return {
        job.id: checkout.merged_into
        for run in runs
        for job in run.jobs
        if is_red(job) and job.id in readings
        for checkout in readings[job.id].checkouts
        if checkout.merged_into and run.sha.startswith(checkout.commit)
    }


def _fingerprints(readings: dict[Id, LogReading]) -> set[tuple[Id, str]]:
    return {(job_id, f.fingerprint) for job_id, reading in readings.items() for f in reading.failures}


def _or_note(look_up: Callable[[], T], otherwise: T, what: str, passing: list[str], lasting: list[str]) -> T:
    """The report is made without a look-up that fails. The error is told in the list for its kind."""
    try:
        return look_up()
    except AmdbotError as error:
        (passing if isinstance(error, Temporary) else lasting).append(f"{what}: {code(error)}")
        return otherwise
