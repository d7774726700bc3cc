"""What is stored once for a repository."""

from pydantic import Field

from amdbot.history.database import Database
from amdbot.history.schema import LOCAL, RunKind
from amdbot.model import BRANCH_EVENTS, Value


class About(Value):
    repo: str = ""
    default_branch: str | None = None
    public: bool = False
    """Its profile lets anyone see its pages."""
    rollups: list[str] = Field(default_factory=list)
    """Patterns for the jobs that only report on others."""
    example: str | None = None
    """Says what was made up, for a history that is not a real repository's."""


def read_note(db: Database, key: str) -> str | None:
    note: str | None = db.value("SELECT value FROM notes WHERE key = ?", [key])
    return note


def write_note(db: Database, key: str, value: str) -> None:
    db.put("notes", [{"key": key, "value": value}])


def read_about(db: Database) -> About:
    return About.model_validate_json(read_note(db, "about") or "{}")


def write_about(db: Database, about: About) -> None:
    before = read_about(db)
    write_note(db, "about", about.model_dump_json())
    if before.repo and about.repo and before.repo.lower() != about.repo.lower():
        # Under its former name, the repository's own runs would pass for a fork's.
        db.execute(
            "UPDATE runs SET head_repo = ? WHERE head_repo = ? COLLATE NOCASE", [about.repo, before.repo]
        )
    if about.default_branch != before.default_branch:
        _update_run_kinds(db, about)


def kind_of(event: str, branch: str, about: About) -> RunKind:
    """The event decides first: a PR from a fork's branch called main is not main."""
    if event == LOCAL:
        return RunKind.MAIN
    if event not in BRANCH_EVENTS:
        return RunKind.OTHER
    return RunKind.MAIN if branch == about.default_branch else RunKind.BRANCH


def _update_run_kinds(db: Database, about: About) -> None:
    for run in db.rows("SELECT id, run_kind, event, branch FROM runs WHERE run_kind != ?", [RunKind.OTHER]):
        run_kind = kind_of(run["event"], run["branch"], about)
        if run_kind == run["run_kind"]:
            continue
        move = [run_kind, run["id"]]
        db.execute("UPDATE runs SET run_kind = ? WHERE id = ?", move)
        db.execute("UPDATE platform_runs SET run_kind = ? WHERE run_id = ?", move)
        for table in ("results", "causes", "measurements"):
            db.execute(
                f"UPDATE {table} SET run_kind = ? WHERE job_id IN (SELECT id FROM jobs WHERE run_id = ?)",
                move,
            )
