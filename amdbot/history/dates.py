"""Reads a date from the command line."""

from contextlib import suppress
from datetime import UTC, datetime

from amdbot.errors import AmdbotError


def parse_time(text: str, option: str, other_forms: str = "") -> datetime:
    """In UTC, which is also the zone of one that names none."""
    with suppress(ValueError, OverflowError):
        if (given := datetime.fromisoformat(text.strip())).year >= 2000:
            return given.astimezone(UTC) if given.tzinfo else given.replace(tzinfo=UTC)
    raise AmdbotError(
        f"{option} takes {other_forms}a date such as 2025-11-26 or 2025-11-26T02:00, not {text[:40]!r}"
    )
