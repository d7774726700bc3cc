"""Applies `sql/`. A released migration never changes: add another, and raise `schema.FORMAT`."""

import json
import sqlite3
import zlib
from contextlib import suppress
from importlib import resources

from sqlite_utils import Database, Migrations

from amdbot.history.schema import DELETE_UNUSED, label_of

migrations = Migrations("amdbot")
_SQL = resources.files("amdbot.history") / "sql"


def _run_script(db: Database, name: str) -> None:
    """In a transaction, `executescript` looks for a statement's end anew at each character, which is slow."""
    statement = ""
    for part in (_SQL / f"{name}.sql").read_text("utf-8").split(";"):
        if sqlite3.complete_statement(statement := f"{statement}{part};"):
            db.execute(statement)
            statement = ""
    db.execute(statement)  # A closing comment, or a mistake to be told of.


@migrations()
def format_1(db: Database) -> None:
    _run_script(db, "format_1")


@migrations()
def format_2(db: Database) -> None:
    # SQLite cannot change a column's type in place. BLOB affinity keeps a number a number and "007" text.
    db.table("runs").transform(types={"workflow_id": bytes})
    db.table("copies").transform(rename={"id": "external_id"}, types={"id": bytes})
    db.table("synced").transform(rename={"run_id": "external_id"}, types={"run_id": bytes})
    _run_script(db, "format_2")
    _list_workflows(db)
    for name in sorted(file.name for file in _SQL.iterdir() if file.name.startswith("format_2_")):
        _run_script(db, name.removesuffix(".sql"))
    db.executescript(DELETE_UNUSED)

    # Format 1 knew a job that timed out only by GitHub's annotation.
    cancelled = "SELECT job_id, job FROM jobs JOIN readings ON job_id = id WHERE state = 'cancelled'"
    for job_id, packed in db.execute(cancelled).fetchall():
        with suppress(zlib.error, ValueError):  # A damaged job is reported when it is read.
            job = json.loads(zlib.decompress(packed))
            job["timed_out"] = any("maximum execution time" in each["message"] for each in job["annotations"])
            packed = zlib.compress(json.dumps(job).encode())
            db.execute("UPDATE readings SET job = ? WHERE job_id = ?", [packed, job_id])


def _list_workflows(db: Database) -> None:
    """Names each by its newest run that shows more than a title. The next recorded run corrects that."""
    # A scheduled run's title is its workflow's name, unless `run-name:` gives another.
    query = """SELECT workflow FROM runs WHERE workflow_path = ? AND workflow != workflow_path
        AND (workflow != title OR event = 'schedule')
        ORDER BY workflow != title DESC, run_kind DESC, at DESC LIMIT 1"""
    listed = """SELECT workflow_path, nullif(workflow_id, 0), max(at) FROM runs
        WHERE workflow_path NOT NULL GROUP BY 1 ORDER BY 3 DESC"""
    labels: set[str] = set()
    for path, workflow_id, _ in db.execute(listed).fetchall():
        (name,) = db.execute(query, [path]).fetchone() or [path]
        labels.add(label := label_of(name, path, taken=name in labels))
        db.execute("INSERT INTO workflows VALUES (?, ?, ?, ?, 0)", [path, workflow_id, name, label])
