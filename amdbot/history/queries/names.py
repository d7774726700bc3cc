"""Which tests, causes, runners, platforms and PRs are recorded."""

from amdbot.history.database import Database
from amdbot.history.queries.activity import Subject

_IS_RECORDED: dict[Subject, str] = {
    "test": "SELECT 1 FROM platforms CROSS JOIN tests ON platform_id = platforms.id AND tests.name = :key",
    "cause": "SELECT 1 FROM causes WHERE fingerprint = :key",
    "runner": "SELECT 1 FROM jobs WHERE runner = :key",
    "platform": "SELECT 1 FROM platforms WHERE id = :key",
    "pr": "SELECT 1 FROM reports WHERE pr = :key UNION ALL SELECT 1 FROM runs WHERE pr = :key",
}
_COLUMNS = {"test": ("name", "tests"), "cause": ("fingerprint", "causes"), "runner": ("runner", "jobs")}


def is_recorded(db: Database, subject: Subject, key: str | int) -> bool:
    return bool(db.row(f"{_IS_RECORDED[subject]} LIMIT 1", {"key": key}))


def names_with(db: Database, subject: Subject, part: str) -> list[str]:
    """The tests, fingerprints or runners that have this in them."""
    column, table = _COLUMNS[subject]
    return [
        row[0] for row in db.rows(f"SELECT DISTINCT {column} FROM {table} WHERE instr({column}, ?)", [part])
    ]


def pr_title(db: Database, pr: int) -> str:
    return db.value("SELECT title FROM runs WHERE pr = ? ORDER BY at DESC LIMIT 1", [pr]) or ""


def run_url(db: Database) -> str | None:
    """Of the run that was recorded last, from which the addresses of commits and PRs follow."""
    url: str | None = db.value("SELECT url FROM runs WHERE url NOT NULL ORDER BY id DESC LIMIT 1")
    return url
