"""Stores the runs that `explain --record` makes of local logs."""

from collections.abc import Callable

from amdbot.errors import AmdbotError
from amdbot.history import recording
from amdbot.history.database import Database
from amdbot.model import Id, LogReading, Run


def record_night(
    db: Database, run: Run, readings: dict[Id, LogReading], platform: Callable[[str], str]
) -> None:
    """Its jobs replace those of the same names in that night's run, and the others stay."""
    with db.transaction(write=True):
        known = db.row("SELECT id, sha FROM runs WHERE external_id = ?", [run.id])
        names = {job.name for job in run.jobs}
        earlier = db.rows("SELECT id, name FROM jobs WHERE run_id = ?", [known["id"]]) if known else []
        sha = known["sha"] if known else ""
        is_other_commit = not (sha.startswith(run.sha) or run.sha.startswith(sha))
        if is_other_commit and any(job["name"] not in names for job in earlier):
            raise AmdbotError(
                f"{run.title} already has other logs, of commit {sha[:12]}. To correct the commit, record "
                "them all at once. For a second run, give another --workflow, or a time in --date"
            )
        for job in (job for job in earlier if job["name"] in names):
            for table in recording.JOB_DETAILS:
                db.execute(f"DELETE FROM {table} WHERE job_id = ?", [job["id"]])
            db.execute("DELETE FROM jobs WHERE id = ?", [job["id"]])
        recording.record(db, run.model_copy(update={"sha": run.sha or sha}), readings, platform)


def job_names(db: Database, workflow_id: Id) -> dict[Id, set[str]]:
    """By run."""
    query = "SELECT runs.external_id, name FROM runs JOIN jobs ON run_id = runs.id WHERE workflow_id = ?"
    found: dict[Id, set[str]] = {}
    with db.transaction():
        for run_id, name in db.rows(query, [workflow_id]):
            found.setdefault(run_id, set()).add(name)
    return found
