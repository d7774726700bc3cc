"""Reads the digest of a period from history, and adds the code owners."""

import re
import time

from amdbot.errors import AmdbotError
from amdbot.history import History
from amdbot.history.code_owners import CodeOwners
from amdbot.history.database import DAY
from amdbot.history.dates import parse_time
from amdbot.history.queries.digest import Digest, Item, digest
from amdbot.model import TestId

_UNITS = {"h": 3600, "d": DAY, "w": 7 * DAY}


def read_digest(history: History, since: str | None = None, until: str | None = None) -> Digest:
    """Both ends are inclusive, and are written as on the command line."""
    end = None if until is None else _end(until)
    start = None if since is None else _start(since, end or int(time.time()))
    if start and start > (end or time.time()):
        raise AmdbotError(
            f"--since lies {'after --until' if end else 'in the future'}, so the period is empty"
        )
    with history.db.transaction() as db:
        found, owners = digest(db, start, end), CodeOwners.stored(history)
    open_ones = {"new": found.new, "still_failing": found.still_failing, "unconfirmed": found.unconfirmed}
    owned = {kind: [_with_owners(item, owners) for item in items] for kind, items in open_ones.items()}
    return found.model_copy(update=owned)


def _end(until: str) -> int:
    """A date stands for its whole day."""
    return int(parse_time(until, "--until").timestamp()) + (DAY - 1) * (
        len(until.strip()) <= len("2025-11-26")
    )


def _start(since: str, end: int) -> int:
    if span := re.fullmatch(r"(\d{1,3})([hdw])", since.strip()):
        return end - int(span[1]) * _UNITS[span[2]] + 1
    return int(parse_time(since, "--since", "a span such as 36h or 7d, or ").timestamp())


def _with_owners(item: Item, owners: CodeOwners) -> Item:
    paths = item.ranking.paths if item.ranking else {}
    named = [suspect.sha for suspect in item.ranking.leads] if item.ranking else []
    named += [item.bisection.culprit.sha] if item.bisection and item.bisection.culprit else []
    # A test that is known only by its name has no file for a rule to match.
    files = {file for test in item.tests if re.search(r"^\S+\.[a-z]{1,4}$", file := TestId(test).file)}
    by_sha = {sha: owners.of(paths.get(sha, [])) for sha in named}
    return item.model_copy(update={"owners": by_sha, "test_owners": owners.of(sorted(files))})
