"""Stores known issues and disputes."""

import json
from collections.abc import Iterable

from amdbot.history.database import Database, pack, unpack
from amdbot.model import Dispute, KnownIssue, TestId


class Overrides:
    """Every list is newest first, and has those that have ended too."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def save(self, overrides: Iterable[KnownIssue | Dispute]) -> None:
        """An earlier state never replaces a later one."""
        with self._db.transaction(write=True) as db:
            for each in overrides:
                row = {"key": each.key, "at": each.changed_at.timestamp(), "value": pack(each)}
                if isinstance(each, KnownIssue):
                    db.put_newer("known_issues", row | {"test": each.test})
                else:
                    db.put_newer("disputes", row | {"pr": each.pr})

    def known_issues(self, tests: list[TestId] | None = None) -> list[KnownIssue]:
        query = """SELECT value FROM known_issues
            WHERE :tests IS NULL OR test IN (SELECT value FROM json_each(:tests))"""
        with self._db.transaction() as db:
            rows = db.rows(query, {"tests": None if tests is None else json.dumps(tests)})
            return sorted(
                (unpack(KnownIssue, row["value"]) for row in rows), key=lambda k: k.at, reverse=True
            )

    def disputes(self, pr: int | None = None) -> list[Dispute]:
        with self._db.transaction() as db:
            rows = db.rows("SELECT value FROM disputes WHERE pr = coalesce(?, pr)", [pr])
            return sorted((unpack(Dispute, row["value"]) for row in rows), key=lambda d: d.at, reverse=True)
