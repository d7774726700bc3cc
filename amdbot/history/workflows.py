"""Keeps a workflow's rows together by its path or id, whatever it is called and whatever else is."""

import json

from amdbot.history.database import Database, Row, epoch
from amdbot.history.notes import read_note, write_note
from amdbot.history.schema import IS_OF_CI, RunKind, label_of
from amdbot.model import BRANCH_EVENTS, Run

_DELETED = "deleted workflows"


def find_label(db: Database, run: Run) -> str:
    """What the rows of the run's workflow are filed under."""
    known = _find(db, run)
    return str(known["label"]) if known else run.workflow


def record_workflow(db: Database, run: Run) -> str:
    """Adds or renames the run's workflow, and returns its label."""
    if run.workflow_path is None:
        return run.workflow
    known, at = _find(db, run), epoch(run.created_at) or 0
    if known and not _renames(run, at, known):
        return str(known["label"])
    path, old = (known["path"], known["label"]) if known else (run.workflow_path, None)
    others = """SELECT 1 FROM workflows WHERE label = :name AND path != :path
        UNION ALL SELECT 1 FROM platforms WHERE workflow = :name AND workflow != :old"""
    taken = db.row(others, {"name": run.workflow, "path": path, "old": old}) is not None
    label = label_of(run.workflow, path, taken=taken)
    row = {"path": path, "external_id": run.workflow_id or None, "name": run.workflow}
    db.put("workflows", [row | {"label": label, "named_at": at if run.workflow != path else 0}])
    for table in ("runs", "platforms", "trackers") if known else ():
        db.execute(f"UPDATE OR REPLACE {table} SET workflow = ? WHERE workflow = ?", [label, old])
    return label


def last_runs(db: Database) -> list[Row]:
    """Each CI workflow's label and path, with the commit and time of its last run on main."""
    query = f"""SELECT label, path, sha, max(at) AS at FROM runs JOIN workflows ON label = workflow
        WHERE run_kind = ? AND {IS_OF_CI} GROUP BY label"""
    return db.rows(query, [RunKind.MAIN])


def mark_deleted(db: Database, label: str, at: int) -> None:
    """At that time the default branch did not have the workflow's file."""
    with db.transaction(write=True):
        write_note(db, _DELETED, json.dumps([*(_deletions(db) | {label: at}).items()]))


def deleted_workflows(db: Database, until: int) -> set[str]:
    """The labels of those that were gone by then, and have not run on main since."""
    ran = "SELECT 1 FROM runs WHERE run_kind = ? AND at > ? AND at <= ? AND workflow = ?"
    marked = _deletions(db).items()
    return {
        label for label, at in marked if at <= until and not db.row(ran, [RunKind.MAIN, at, until, label])
    }


def _deletions(db: Database) -> dict[str, int]:
    return dict(json.loads(read_note(db, _DELETED) or "[]"))


def _renames(run: Run, at: int, known: Row) -> bool:
    # A provider gives the path where it cannot tell the name.
    if run.workflow in (known["name"], run.workflow_path):
        return False
    # A PR's run can carry a name that only its own copy of the file has.
    return bool(known["name"] == known["path"] or (run.event in BRANCH_EVENTS and at >= known["named_at"]))


def _find(db: Database, run: Run) -> Row | None:
    if run.workflow_path is None:
        return None
    query = "SELECT * FROM workflows WHERE path = :path OR external_id = :id ORDER BY path != :path"
    return db.row(query, {"path": run.workflow_path, "id": run.workflow_id})
