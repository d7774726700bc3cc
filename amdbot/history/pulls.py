"""Which pull requests are known to be closed or merged."""

import re
import time

from amdbot.history.database import Database
from amdbot.history.schema import RunKind
from amdbot.model import PullRequest

_MERGE_TITLE = re.compile(r"^Merge pull request #(\d{1,9}) |\(#(\d{1,9})\)$")


def save_pull(db: Database, pull: PullRequest) -> None:
    with db.transaction(write=True):
        db.put("pulls", [{"pr": pull.number, "sha": pull.head_sha, "open": pull.open, "at": time.time()}])
        number_runs(db, pull.head_sha)


def number_runs(db: Database, sha: str) -> None:
    """Gives a commit's runs their PR where it is known. GitHub omits it for a fork's PR, or a closed one."""
    query = """UPDATE runs SET pr = (SELECT max(pr) FROM pulls WHERE sha = :sha)
        WHERE sha = :sha AND pr IS NULL AND event LIKE 'pull_request%'"""
    db.execute(query, {"sha": sha})


def read_times(db: Database) -> dict[int, float]:
    """When each PR's state was last read."""
    with db.transaction():
        return {row["pr"]: row["at"] for row in db.rows("SELECT pr, at FROM pulls")}


def merge_times(db: Database, since: float) -> dict[int, int]:
    """As the forge gave them, else by the first run on main whose commit's title names the PR."""
    runs = db.rows(
        "SELECT title, at FROM runs WHERE run_kind = ? AND at >= ? ORDER BY at DESC", [RunKind.MAIN, since]
    )
    titled = ((_MERGE_TITLE.search(run["title"]), run["at"]) for run in runs)
    times = {int(found[1] or found[2]): at for found, at in titled if found}
    return times | {row["pr"]: int(row["at"]) for row in db.rows("SELECT * FROM merges")}


def closed_times(db: Database, since: float) -> dict[int, float]:
    """A time at which each was closed. One that has had a run since was opened again."""
    closed = {row["pr"]: row["at"] for row in db.rows("SELECT pr, at FROM pulls WHERE NOT open")}
    return {**merge_times(db, since), **closed}
