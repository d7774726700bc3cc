"""Lists the known issues."""

from datetime import UTC, datetime
from typing import Literal

from amdbot.history.database import Database
from amdbot.history.overrides import Overrides
from amdbot.model import Value


class KnownLine(Value):
    state: Literal["in_force", "expired", "closed", "withdrawn"]
    """That an issue was closed shows once the bot has next read it."""
    issue: int
    issue_url: str
    test: str
    platform: str
    error: str
    fingerprint: str
    by: str
    url: str
    """Of the comment that recorded it."""
    at: datetime
    until: datetime


def known_lines(db: Database) -> list[KnownLine]:
    """Those in force first, and then the newest. One that was renewed is listed once."""
    now = datetime.now(UTC)
    lines = [
        KnownLine(
            **known.model_dump(include={"issue", "issue_url", "test", "platform", "by", "url", "at"}),
            state=known.ending or ("in_force" if known.in_force(now) else "expired"),
            error=known.failure.headline.text,
            fingerprint=known.failure.fingerprint,
            until=min(known.expires_at, known.ended_at or known.expires_at),
        )
        for known in Overrides(db).known_issues()
        if known.ending != "renewed"
    ]
    return sorted(lines, key=lambda line: line.state != "in_force")
