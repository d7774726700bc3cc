"""Stores the jobs that experiments have asked for, which is what the budgets count."""

from typing import NamedTuple

from amdbot.history.database import Database
from amdbot.model import Id


class Start(NamedTuple):
    key: str
    sha: str
    jobs: int
    at: float
    run: Id | None = None


def read_start(db: Database, key: str) -> Start | None:
    row = db.row("SELECT key, sha, jobs, at, run FROM starts WHERE key = ? AND jobs > 0", [key])
    return Start(*row) if row else None


def write_start(db: Database, start: Start) -> None:
    with db.transaction(write=True):
        db.put("starts", [start._asdict()])


def jobs_started(db: Database, sha: str, since: float) -> tuple[int, int]:
    """For this commit, and for any since then."""
    query = "SELECT total(jobs * (sha = :sha AND sha != '')), total(jobs * (at >= :since)) FROM starts"
    with db.transaction():
        ((of_commit, of_day),) = db.rows(query, {"sha": sha, "since": since})
    return int(of_commit), int(of_day)
