"""A run's jobs across its attempts, and their annotations."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from pydantic import TypeAdapter

from amdbot.files import write_atomically
from amdbot.model import RED_STATES, Annotation, Id, Job, Run
from amdbot.prose import count
from amdbot.providers.errors import Temporary, is_denied, tolerating
from amdbot.providers.github import values
from amdbot.providers.github.actions.time_limits import guessed_annotations
from amdbot.providers.github.client import Client
from amdbot.providers.github.forge.commit_checks import check_annotations
from amdbot.providers.github.http.api import Json
from amdbot.providers.threads import concurrently

SMALL_PAGE = 30
SETTLING = timedelta(minutes=2)
"""How long after a job's end its log and annotations may still be on their way."""


def with_jobs(github: Client, runs: list[Run], annotate: Callable[[Job], bool]) -> list[Run]:
    """The runs with `jobs` and `earlier_jobs`, and with annotations if the token may read them."""
    listed = []
    for run, flaw in concurrently(lambda run: read_jobs(github, run), runs):
        if flaw:
            raise Temporary(f"GitHub {flaw} of run {run.id}. Try again later")
        listed.append(run)
    wanted = [job for run in listed for job in run.jobs + run.earlier_jobs if annotate(job)]
    annotated, errors = with_annotations(github, listed, wanted)
    if failed := [error for error in errors if not is_denied(error)]:
        raise failed[0]
    return annotated


def read_jobs(github: Client, run: Run) -> tuple[Run, str | None]:
    """The run with its jobs, and what GitHub did wrong if their list is cut or older than the run."""
    pages = _job_pages(github, run)
    listed = {job["id"]: values.job(job) for page in pages for job in page["jobs"]}
    current: list[Job] = []
    executed: dict[Id, Job] = {}
    reached: list[Job] = []
    # Attempts after the one that was asked about count too: a job may have passed in them.
    for attempt in range(1, max([run.attempt, *(job.attempt for job in listed.values())]) + 1):
        jobs = [job for job in listed.values() if job.attempt == attempt]
        ended = attempt < run.attempt or run.status == "completed"
        reached = _next_attempt(reached, jobs, ended)
        executed |= {job.id: job for job in reached if _ran(job)}
        if attempt == run.attempt:
            current = reached
    shown = {job.id for job in current}
    earlier = [job for job in executed.values() if job.id not in shown]
    read = run.model_copy(update={"jobs": current, "earlier_jobs": earlier})
    if (unlisted := pages[0]["total_count"] - len(listed)) > 0:
        return read, f"did not list {count(unlisted, 'job')}"
    return read, "gave an out-of-date list of the jobs" if _is_behind(run, list(listed.values())) else None


def _job_pages(github: Client, run: Run) -> list[Json]:
    path = f"actions/runs/{run.id}/jobs"
    try:
        return github.pages(path, "jobs", filter="all")
    except Temporary as error:
        if error.status not in (502, 504):
            raise
    # GitHub can time out on a full page of jobs with many steps, every time.
    pages: list[Json] = []
    while not pages or (pages[-1]["jobs"] and len(pages) * SMALL_PAGE < pages[0]["total_count"]):
        pages.append(github.get(path, filter="all", per_page=SMALL_PAGE, page=len(pages) + 1))
    return pages


def _is_behind(run: Run, jobs: list[Job]) -> bool:
    """The jobs do not add up to how the run ended. One whose workflow file is broken fails with none."""
    states = {job.state for job in jobs if job.attempt == run.attempt}
    if run.conclusion == "success":
        return states <= {"pending"}
    return run.conclusion == "failure" and "pending" in states and states.isdisjoint(RED_STATES)


def _next_attempt(before: list[Job], listed: list[Job], ended: bool) -> list[Job]:
    """A job that was not rerun is listed again, with a new id and its old times. It stays one job."""
    if not listed and not ended:
        return before  # A queued attempt lists no jobs, and until it does the last results stand.

    def identity(job: Job) -> object:
        return job.name, job.state, job.started_at, job.completed_at

    twins = Counter(map(identity, before))
    originals = {identity(job): job for job in before if job.completed_at and twins[identity(job)] == 1}
    jobs = [originals.get(identity(job), job) for job in listed]
    if not ended or any(identity(job) in originals for job in listed):
        return jobs
    # GitHub has been seen to leave those copies out, which must not hide a failure.
    names = {job.name for job in jobs}
    return jobs + [job for job in before if job.name not in names and _ran(job)]


def _ran(job: Job) -> bool:
    return job.state in ("passed", "failed") or (job.state == "cancelled" and bool(job.steps))


def settled(job: Job) -> bool:
    return job.completed_at is not None and datetime.now(UTC) - job.completed_at > SETTLING


def with_annotations(github: Client, runs: list[Run], wanted: list[Job]) -> tuple[list[Run], list[Exception]]:
    """The runs with the annotations of the `wanted` jobs, and the look-ups that failed."""
    results = concurrently(lambda job: tolerating(lambda: _annotations(github, job)), wanted)
    found = {job.id: result for job, result in zip(wanted, results, strict=True) if isinstance(result, list)}
    denied = {
        job.id for job, e in zip(wanted, results, strict=True) if isinstance(e, Exception) and is_denied(e)
    }
    found |= {
        job.id: guessed_annotations(github, run, job)
        for run in runs
        for job in run.jobs + run.earlier_jobs
        if job.id in denied
    }

    def annotated(jobs: list[Job]) -> list[Job]:
        return [_annotated(job, found.get(job.id, [])) for job in jobs]

    updates = [{"jobs": annotated(run.jobs), "earlier_jobs": annotated(run.earlier_jobs)} for run in runs]
    runs = [run.model_copy(update=update) for run, update in zip(runs, updates, strict=True)]
    return runs, [result for result in results if isinstance(result, Exception)]


def _annotated(job: Job, annotations: list[Annotation]) -> Job:
    # GitHub calls a job that ran out of time cancelled, and only an annotation says why.
    timed_out = job.state == "cancelled" and any("maximum execution time" in a.message for a in annotations)
    return job.model_copy(update={"annotations": annotations, "timed_out": timed_out})


_ANNOTATIONS = TypeAdapter(list[Annotation])


def _annotations(github: Client, job: Job) -> list[Annotation]:
    file = github.cache_folder / f"{job.id}.annotations-1.json"
    with suppress(OSError, ValueError):
        return _ANNOTATIONS.validate_json(file.read_bytes())
    # A job's id is also its check run's.
    found = check_annotations(github, job.id)
    if settled(job):
        with suppress(OSError):
            write_atomically(file, _ANNOTATIONS.dump_json(found))
    return found
