"""Deletes old runs and reports, and the rows that only they used."""

from amdbot.history.database import Database
from amdbot.history.recording import JOB_DETAILS
from amdbot.history.schema import DATED_TABLES, DELETE_UNUSED

RUNS_AT_A_TIME = 50
"""Between batches the write lock is free, so that a triage does not wait for a long prune."""


def prune(db: Database, before: float) -> int:
    """Returns how many runs it removed."""
    with db.transaction(write=True):
        for table in (*DATED_TABLES, "verdicts", "suspects"):
            db.execute(f"DELETE FROM {table} WHERE at < ?", [before])
        old = [run["id"] for run in db.rows("SELECT id FROM runs WHERE at < ?", [before])]
    for start in range(0, len(old), RUNS_AT_A_TIME):
        with db.transaction(write=True):
            for run_id in old[start : start + RUNS_AT_A_TIME]:
                _remove_run(db, run_id)
    if old:
        with db.transaction(write=True):
            for statement in DELETE_UNUSED.split(";"):
                db.execute(statement)
    return len(old)


def _remove_run(db: Database, run_id: int) -> None:
    for table in (*JOB_DETAILS, "copies"):
        db.execute(f"DELETE FROM {table} WHERE job_id IN (SELECT id FROM jobs WHERE run_id = ?)", [run_id])
    for table in ("jobs", "platform_runs"):
        db.execute(f"DELETE FROM {table} WHERE run_id = ?", [run_id])
    db.execute("DELETE FROM synced WHERE external_id = (SELECT external_id FROM runs WHERE id = ?)", [run_id])
    db.execute("DELETE FROM runs WHERE id = ?", [run_id])
