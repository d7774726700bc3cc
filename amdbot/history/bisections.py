"""Stores the searches for culprits. A search holds for as long as its break has the same range of commits."""

import json
import time

from amdbot.history.database import Database, pack, unpack
from amdbot.model.bisection import Bisection


def save_bisection(db: Database, search: Bisection) -> None:
    row = search.model_dump(include={"cause", "green_sha", "red_sha", "state", "fingerprint"}) | {
        "at": time.time(),
        "tests": json.dumps(search.tests),
        "culprit_sha": search.culprit and search.culprit.sha,
        "culprit_pr": search.pr,
        "bisection": pack(search),
    }
    with db.transaction(write=True):
        db.put("bisections", [row])


def read_bisection(db: Database, cause: str, green_sha: str, red_sha: str) -> Bisection | None:
    query = "SELECT bisection FROM bisections WHERE cause = ? AND green_sha = ? AND red_sha = ?"
    with db.transaction():
        packed = db.value(query, [cause, green_sha, red_sha])
        return unpack(Bisection, packed) if packed else None


def all_bisections(db: Database) -> list[Bisection]:
    """The one that changed last comes last."""
    with db.transaction():
        return [unpack(Bisection, row[0]) for row in db.rows("SELECT bisection FROM bisections ORDER BY at")]
