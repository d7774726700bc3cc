"""One test on one platform along main: when was it green, and when red?"""

import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from amdbot.history.database import DAY, END_OF_TIME, Database, Row
from amdbot.history.queries.values import Seen
from amdbot.history.schema import RunKind
from amdbot.history.workflows import deleted_workflows
from amdbot.model import TestId

WINDOW_DAYS = 14
STALE_DAYS = 2
BRIEF = 2
"""A failure that main shows in at most this many runs in a row may be a flake."""

# A pass of the test, unless another shard failed it; of its file, where the log does not list cases; of the
# platform, where no log lists tests; or of another attempt. A skipped or unreached test is in none of them.
_TEST_GREENS = [
    """results WHERE test_id = :test AND outcome = 'passed' AND NOT EXISTS (
        SELECT 1 FROM causes INDEXED BY causes_by_test WHERE causes.run_kind = :main
        AND platform_id = :platform AND causes.test_id = :test AND causes.at = results.at AND NOT flaked
    )""",
    """results WHERE test_id = :file AND outcome = 'passed' AND NOT EXISTS (
        SELECT 1 FROM results AS own
        WHERE own.test_id = :test AND own.run_kind = :main AND own.at = results.at
    )""",
    """platform_runs WHERE platform_id = :platform AND state = 'passed' AND NOT lists_tests AND NOT EXISTS (
        SELECT 1 FROM results AS own
        WHERE own.test_id = :test AND own.run_kind = :main AND own.at = platform_runs.at
    )""",
    "causes INDEXED BY causes_by_test WHERE platform_id = :platform AND test_id = :test AND flaked",
]
_JOB_GREENS = ["platform_runs WHERE platform_id = :platform AND state IN ('passed', 'failed_tests')"]


def _nearest(sources: list[str], order: str) -> list[str]:
    return [
        f"SELECT at, job_id FROM {source} AND run_kind = :main AND at BETWEEN :first AND :last "
        f"ORDER BY at {order} LIMIT 1"
        for source in sources
    ]


_LAST_GREEN = _nearest(_JOB_GREENS, "DESC"), _nearest(_TEST_GREENS, "DESC")
_NEXT_GREEN = _nearest(_JOB_GREENS, "ASC"), _nearest(_TEST_GREENS, "ASC")


class Green(NamedTuple):
    at: int
    job_id: int


class Series:
    """With no test, the platform's jobs as far as they fail outside their tests. It ends at `until`."""

    def __init__(
        self, db: Database, platform_id: int, test_id: int | None, test: str | None, until: int = END_OF_TIME
    ) -> None:
        self.db, self.platform_id, self.test_id, self.test = db, platform_id, test_id, test
        file = None
        if test and TestId(test).case:
            query = "SELECT id FROM tests WHERE platform_id = ? AND name = ?"
            file = db.value(query, [platform_id, TestId(test).file])
        self.key: dict[str, Any] = {
            "platform": platform_id,
            "test": test_id,
            "file": file,
            "main": RunKind.MAIN,
            "until": until,
        }

    def last_green(self, before: int = END_OF_TIME) -> Green | None:
        found = None
        for query in _LAST_GREEN[bool(self.test)]:
            # Each find narrows the next search, which might otherwise walk all of history in vain.
            found = self._green(query, found.at + 1 if found else 0, before - 1) or found
        return found

    def next_green(self, since: int) -> Green | None:
        found = None
        for query in _NEXT_GREEN[bool(self.test)]:
            found = self._green(query, since, found.at - 1 if found else self.key["until"]) or found
        return found

    def causes(self, columns: str, since: int, rest: str = "", **more: object) -> list[Row]:
        """Its failures from a time on. `rest` goes on from the conditions."""
        query = f"""SELECT {columns} FROM causes INDEXED BY causes_by_test
            WHERE run_kind = :main AND platform_id = :platform AND test_id IS :test
            AND at BETWEEN :since AND :until {rest}"""
        return self.db.rows(query, self.key | {"since": since} | more)

    def _green(self, query: str, first: int, last: int) -> Green | None:
        if first > last or (self.key["file"] is None and ":file" in query):
            return None
        row = self.db.row(query, self.key | {"first": first, "last": last})
        return Green(*row) if row else None


def newest_run(db: Database, run_kinds: Iterable[RunKind] = RunKind, until: int = END_OF_TIME) -> int | None:
    query = "SELECT max(at) FROM runs WHERE run_kind = ? AND at <= ?"
    return max(filter(None, (db.value(query, [run_kind, until]) for run_kind in run_kinds)), default=None)


def window_start(db: Database, until: int = END_OF_TIME) -> int:
    """Counted back from the newest run, so that a history that nobody feeds still shows its last state."""
    return (newest_run(db, until=until) or 0) - WINDOW_DAYS * DAY


def current_platforms(db: Database, until: int = END_OF_TIME) -> dict[int, int]:
    """Those that their workflows still run on main, each with the start of its window.

    That is counted back from the workflow's own last run, since one that stopped red has not been mended.
    """
    query = """SELECT id, workflow, (
            SELECT max(at) FROM platform_runs WHERE platform_id = id AND run_kind = :main AND at <= :until
        ) AS last, (
            SELECT at FROM platform_runs WHERE platform_id = id AND run_kind = :main AND at <= :until
            AND state != 'partial' ORDER BY at DESC LIMIT 1
        ) AS last_whole FROM platforms WHERE last NOT NULL ORDER BY last_whole"""
    rows, deleted = db.rows(query, {"main": RunKind.MAIN, "until": until}), deleted_workflows(db, until)
    platforms = [row for row in rows if row["workflow"] not in deleted]
    starts = {row["workflow"]: (row["last_whole"] or 0) - WINDOW_DAYS * DAY for row in platforms}
    return {row["id"]: starts[row["workflow"]] for row in platforms if row["last"] >= starts[row["workflow"]]}


def days_stale(at: float) -> int | None:
    """The age of a run, when it is too old to speak for today."""
    days = int(time.time() - at) // DAY
    return days if days >= STALE_DAYS else None


def seen(db: Database, job_id: int, url: str | None = None) -> Seen:
    query = """SELECT sha, title, runs.at, coalesce(?, jobs.url) AS url, image,
        runs.external_id AS run_id, jobs.external_id AS job_id
        FROM jobs JOIN runs ON runs.id = run_id WHERE jobs.id = ?"""
    return Seen(**db.rows(query, [url, job_id])[0])


def platform_names(db: Database) -> dict[int, dict[str, str]]:
    rows = db.rows("SELECT id, workflow, name FROM platforms")
    return {row["id"]: {"workflow": row["workflow"], "platform": row["name"]} for row in rows}
