"""Adds what another history of the same repository knows."""

from amdbot.history import recording
from amdbot.history.database import Database, Row, unpack
from amdbot.history.notes import read_about, write_about
from amdbot.history.schema import DATED_TABLES
from amdbot.model import Job, LogReading, Run

_PROGRESS = """
    SELECT runs.id, runs.external_id, runs.attempt, status = 'completed', count(jobs.id), total(from_log)
    FROM runs LEFT JOIN jobs ON run_id = runs.id LEFT JOIN readings ON job_id = jobs.id
    GROUP BY runs.id ORDER BY runs.at
"""
_RUN = """
    SELECT runs.*, runs.at AS created_at, workflows.name AS workflow_name
    FROM runs LEFT JOIN workflows ON label = workflow WHERE runs.id = ?
"""
_JOBS = """
    SELECT jobs.*, platforms.name AS platform, job, reading FROM jobs
    JOIN platforms ON platforms.id = platform_id LEFT JOIN readings ON job_id = jobs.id WHERE run_id = ?
"""


def merge(db: Database, other: Database) -> None:
    """Records the runs of which `other` may know more, and takes its newer reports. Safe to repeat."""
    if not read_about(db).repo:
        write_about(db, read_about(other))
    known = {row["external_id"]: tuple(row)[2:] for row in db.rows(_PROGRESS)}
    for row in other.rows(_PROGRESS):
        if known.get(row["external_id"]) != tuple(row)[2:]:
            _record(db, other, row["id"])
    for table in DATED_TABLES:
        for row in other.rows(f"SELECT * FROM {table}"):
            db.put_newer(table, dict(row))
    for row in other.rows("SELECT * FROM verdicts"):
        db.execute(f"INSERT OR IGNORE INTO verdicts VALUES ({', '.join('?' * len(row))})", tuple(row))
    for tracker in other.rows("SELECT workflow, url, former_keys FROM trackers"):
        db.execute("INSERT OR IGNORE INTO trackers VALUES (?, ?, ?)", tuple(tracker))


def _record(db: Database, other: Database, run_id: int) -> None:
    (row,), jobs = other.rows(_RUN, [run_id]), other.rows(_JOBS, [run_id])
    own = {"id": row["external_id"], "workflow": row["workflow_name"] or row["workflow"]}
    run = Run.model_validate(dict(row) | own | {"jobs": [_job(job) for job in jobs]})
    readings = {job["external_id"]: unpack(LogReading, job["reading"]) for job in jobs if job["reading"]}
    platforms = {job["name"]: job["platform"] for job in jobs}
    recording.record(db, run, readings, platforms.__getitem__)


def _job(row: Row) -> Job:
    return (
        unpack(Job, row["job"]) if row["job"] else Job.model_validate(dict(row) | {"id": row["external_id"]})
    )
