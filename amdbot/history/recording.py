"""Writes a run, its jobs and what their logs said."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from amdbot.config import matches
from amdbot.history.database import Database, epoch, pack, unpack
from amdbot.history.notes import About, kind_of, read_about
from amdbot.history.platform_runs import sum_up_platforms
from amdbot.history.pulls import number_runs
from amdbot.history.workflows import record_workflow
from amdbot.model import Failure, Id, Job, LogReading, Measurement, Run, TestId, TestResult, Trait
from amdbot.model.classes import title_of
from amdbot.prose import code

JOB_DETAILS = ("readings", "results", "causes", "measurements")
RUN_COLUMNS = {
    "workflow", "workflow_path", "workflow_id", "attempt", "event", "status", "conclusion", "sha",
    "branch", "head_repo", "author", "title", "pr", "url",
}  # fmt: skip
UNREAD = LogReading(outcome="unknown")


@dataclass(frozen=True)
class _Keys:
    """The keys that a job's rows share."""

    run_id: int
    platform_id: int
    run_kind: int
    at: int
    rollup: bool


def record(db: Database, run: Run, readings: dict[Id, LogReading], platform: Callable[[str], str]) -> None:
    about = read_about(db)
    run = run.model_copy(update={"workflow": record_workflow(db, run)})
    run_id, run_kind, at = _put_run(db, run, about)
    number_runs(db, run.sha)
    pending = set()
    # The oldest attempt goes first, so that a copy finds its original.
    for job in sorted(_numbered(db, run_id, run.earlier_jobs + run.jobs), key=lambda job: job.attempt):
        if job.state == "skipped":
            continue
        platform_id = db.id_of("platforms", name=platform(job.name), workflow=run.workflow)
        if job.state == "pending":
            pending.add(platform_id)
            continue
        rollup = matches(job.name.rpartition(" / ")[2].lower(), about.rollups)
        _record_job(db, _Keys(run_id, platform_id, run_kind, at, rollup), job, readings.get(job.id))
    sum_up_platforms(db, run_id, run_kind, at, pending)


def job_row(db: Database, job_id: Id) -> Any:
    """The id of the job's row, or of its original's if it is a copy. None if it was never recorded."""
    query = """SELECT job_id FROM copies WHERE external_id = :id
        UNION ALL SELECT id FROM jobs WHERE external_id = :id"""
    return db.value(query, {"id": job_id})


def failed_job(db: Database, job_id: Id) -> tuple[Run, LogReading]:
    query = """SELECT runs.*, runs.at AS created_at, job, reading
        FROM readings JOIN jobs ON jobs.id = job_id JOIN runs ON runs.id = run_id WHERE job_id = ?"""
    row = db.rows(query, [job_row(db, job_id)])[0]
    run = Run.model_validate(dict(row) | {"id": row["external_id"], "jobs": [unpack(Job, row["job"])]})
    return run, unpack(LogReading, row["reading"])


def _put_run(db: Database, run: Run, about: About) -> tuple[int, int, int]:
    """Returns its row's id, kind and time."""
    row: dict[str, Any] = run.model_dump(include=RUN_COLUMNS) | {"external_id": run.id}
    row |= {
        "run_kind": kind_of(run.event, run.branch, about),
        "at": epoch(run.created_at) or int(time.time()),
    }
    if known := db.row("SELECT * FROM runs WHERE external_id = ?", [run.id]):
        # Events can come late and out of order, and a listing lacks the PR that a triage knew.
        stale = (run.attempt, run.status == "completed") < (known["attempt"], known["status"] == "completed")
        row = dict(known) if stale else row
        row |= {key: known[key] for key in ("id", "run_kind", "at")} | {"pr": run.pr or known["pr"]}
    return db.put_one("runs", row), row["run_kind"], row["at"]


def _numbered(db: Database, run_id: int, jobs: list[Job]) -> Iterator[Job]:
    """A job that is listed in place of earlier ones of its name is their next attempt.

    Buildkite's web site lists a retry alone, and does not say that it is one.
    """
    listed = {job.id for job in jobs}
    recorded = db.rows("SELECT external_id, name, attempt FROM jobs WHERE run_id = ?", [run_id])
    gone = [row for row in recorded if row["external_id"] not in listed]
    for job in jobs:
        taken = {row["attempt"] for row in gone if row["name"] == job.name}
        yield job.model_copy(update={"attempt": max(taken) + 1}) if job.attempt in taken else job


def _record_job(db: Database, keys: _Keys, job: Job, reading: LogReading | None) -> None:
    job = _original(db, keys, job)
    known = db.row(
        """SELECT id, platform_id, state, from_log, reading
        FROM jobs LEFT JOIN readings ON job_id = id WHERE external_id = ?""",
        [job.id],
    )
    if known and (reading is None or (reading.problem and known["from_log"])):
        if (known["platform_id"], known["state"]) == (keys.platform_id, job.state):
            return
        reading = known["reading"] and unpack(LogReading, known["reading"])
    row = _job_columns(keys, job, reading or UNREAD)
    job_id = db.put_one("jobs", row | {"id": known and known["id"]})
    for table in JOB_DETAILS if known else ():
        db.execute(f"DELETE FROM {table} WHERE job_id = ?", [job_id])
    if reading:
        _put_reading(db, keys, job_id, job, reading)


def _original(db: Database, keys: _Keys, job: Job) -> Job:
    """A job that ran on the same runner at the same times as a recorded one is a copy of it."""
    twin = db.row(
        """SELECT id, external_id, attempt FROM jobs
        WHERE run_id = ? AND platform_id = ? AND name = ? AND state = ?
        AND runner IS ? AND started_at = ? AND completed_at = ?""",
        [keys.run_id, keys.platform_id, job.name, job.state, job.runner, *_times(job)],
    )
    if twin is None or twin["external_id"] == job.id:
        return job
    db.put("copies", [{"external_id": job.id, "job_id": twin["id"]}])
    return job.model_copy(update={"id": twin["external_id"], "attempt": min(twin["attempt"], job.attempt)})


def _times(job: Job) -> tuple[int | None, int | None]:
    return epoch(job.started_at), epoch(job.completed_at)


def _causes(keys: _Keys, job: Job, reading: LogReading) -> list[Failure]:
    if job.state == "passed" or keys.rollup:
        return []
    return [failure for failure in reading.failures if not failure.has(Trait.NO_RESULT)]


def _result(keys: _Keys, job: Job, reading: LogReading) -> str | None:
    """None for a job that says nothing of the code: gated, cancelled, or red because another is."""
    if job.state == "passed":
        return "passed"
    unexplained = job.state == "failed" and not reading.failures and not keys.rollup
    return "failed" if unexplained or _causes(keys, job, reading) else None


def _job_columns(keys: _Keys, job: Job, reading: LogReading) -> dict[str, Any]:
    row = job.model_dump(include={"attempt", "name", "state", "runner", "url"}) | {"external_id": job.id}
    row["started_at"], row["completed_at"] = _times(job)
    row |= {"run_id": keys.run_id, "platform_id": keys.platform_id, "at": keys.at, "image": reading.image}
    row |= {
        "result": _result(keys, job, reading),
        "lists_tests": bool(reading.tests) or reading.tested_nothing,
    }
    return row


def _put_reading(db: Database, keys: _Keys, job_id: int, job: Job, reading: LogReading) -> None:
    def test_id(name: str) -> int:
        return db.id_of("tests", platform_id=keys.platform_id, name=name)

    causes = _causes(keys, job, reading)
    key = {"job_id": job_id, "run_kind": keys.run_kind, "at": keys.at}
    stored = {"job_id": job_id, "from_log": not reading.problem, "job": pack(job), "reading": pack(reading)}
    db.put("readings", [stored])
    db.put(
        "results",
        (key | {"test_id": test_id(r.test)} | _result_columns(r, job) for r in _results(reading, causes)),
    )
    pairs = {
        (test, failure.fingerprint): failure for failure in causes for test in failure.tests or [TestId()]
    }
    db.put(
        "causes",
        (
            key
            | {"platform_id": keys.platform_id, "test_id": test_id(test) if test else None}
            | _cause_columns(f)
            for (test, _), f in pairs.items()
        ),
    )
    db.put(
        "measurements",
        (
            key
            | {"figure_id": db.id_of("figures", test_id=test_id(m.test), name=m.name)}
            | {"value": m.value, "threshold": m.limit}
            for m in _measurements(reading, causes)
        ),
    )


def _results(reading: LogReading, causes: list[Failure]) -> list[TestResult]:
    """A test that a cause names has failed. One that was only cut short was not reached."""
    results = {result.test: result for result in reading.tests}
    cut_short = {
        test for failure in reading.failures if failure.has(Trait.NO_RESULT) for test in failure.tests
    }
    outcomes = dict.fromkeys(
        (t for t in cut_short if t in results and results[t].outcome == "failed"), "not_reached"
    )
    outcomes |= {test: "failed" for failure in causes for test in failure.tests}
    for test, outcome in outcomes.items():
        listed = results.get(test) or TestResult(test=test, outcome="failed")
        results[test] = listed.model_copy(update={"outcome": outcome})
    return list(results.values())


def _result_columns(result: TestResult, job: Job) -> dict[str, Any]:
    page, _, anchor = (result.url or "").partition("#")
    link = f"#{anchor}" if page == job.url else result.url
    return {"outcome": result.outcome, "retried": result.retried, "seconds": result.seconds, "link": link}


def _cause_columns(failure: Failure) -> dict[str, Any]:
    # As a heading or a link, that title would not tell one cause from another.
    is_bare = failure.summary == title_of("unknown")
    return {
        "fingerprint": failure.fingerprint,
        "class": failure.class_,
        "summary": code(failure.headline.text, 100) if is_bare else failure.summary,
        "headline": failure.headline.text,
        "specific": failure.specific,
        "value": failure.threshold and failure.threshold.value,
        "url": failure.url,
    }


def _measurements(reading: LogReading, causes: list[Failure]) -> list[Measurement]:
    """A test that prints its figure without the limit shows the limit when it fails."""
    limits = {
        f.threshold.value: f.threshold.limit for f in causes if f.threshold and _is_plain(f.threshold.limit)
    }
    return [
        m if m.limit is not None else m.model_copy(update={"limit": limits.get(m.value)})
        for m in reading.measurements
        if _is_plain(m.value) and _is_plain(m.limit or 0)
    ]


def _is_plain(number: float) -> bool:
    """False for NaN, infinity and other numbers that no plot's scale could hold."""
    return number == 0 or 1e-100 < abs(number) < 1e100
