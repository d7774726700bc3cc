"""Stores what the bot has said of PRs: each failure's verdict, and the merge gate."""

from collections.abc import Callable, Mapping
from datetime import datetime

from amdbot.history.database import Database, pack, unpack
from amdbot.model import MergeGate, Report, Value


class PostedGate(Value):
    pr: int
    base_branch: str
    gates: list[MergeGate]
    """As in a report."""
    at: datetime
    """Of the look at CI."""
    since: datetime
    """Of the first look that came to this."""


class Verdicts:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, report: Report, platform: Callable[[str], str]) -> None:
        """Those of its failures that this commit has not had before. Cascades and ⚪ rows claim nothing."""
        about = {"pr": report.pr, "sha": report.sha, "title": report.title}
        judged = [(job, f) for job in report.jobs if not job.folded_under for f in job.failures]
        with self._db.transaction(write=True) as db:
            for job, failure in judged:
                if failure.related == "unknown" or failure.class_ in ("gate", "cascade"):
                    continue
                where = {"platform": platform(job.name), "job": job.id, "url": failure.url or job.url}
                what = {"fingerprint": failure.fingerprint, "test": min(failure.tests, default="")}
                said = {"related": failure.related, "reason": str(failure.reasons[0].kind)}
                seen = {"headline": failure.headline.text, "at": report.generated_at.timestamp()}
                db.put("verdicts", [about | where | what | said | seen], replace=False)

    def prs_that_failed(self, fingerprint: str, since: datetime) -> list[int]:
        """Those that are not known to be merged, the one that was judged last first."""
        query = """SELECT pr FROM verdicts WHERE fingerprint = ? AND at >= ?
            AND pr NOT IN (SELECT pr FROM merges) GROUP BY pr ORDER BY max(at) DESC"""
        with self._db.transaction() as db:
            return [row["pr"] for row in db.rows(query, [fingerprint, since.timestamp()])]

    def save_merges(self, times: Mapping[int, datetime]) -> None:
        with self._db.transaction(write=True) as db:
            db.put("merges", ({"pr": pr, "at": at.timestamp()} for pr, at in times.items()))

    def save_gate(self, posted: PostedGate) -> None:
        with self._db.transaction(write=True) as db:
            row = {"pr": posted.pr, "at": posted.at.timestamp(), "value": pack(posted)}
            db.put_newer("posted_gates", row)

    def gates(self, pr: int | None = None) -> dict[int, PostedGate]:
        """By PR."""
        with self._db.transaction() as db:
            rows = db.rows("SELECT pr, value FROM posted_gates WHERE pr = coalesce(?, pr)", [pr])
            return {row["pr"]: unpack(PostedGate, row["value"]) for row in rows}

    def remove_gate(self, pr: int) -> None:
        with self._db.transaction(write=True) as db:
            db.execute("DELETE FROM posted_gates WHERE pr = ?", [pr])
