"""Polls for what other CI services report on commits. No listing has that, so each commit is asked about."""

import hashlib
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from amdbot.history.ledger import Ledger
from amdbot.model import Check, Value
from amdbot.providers import Temporary
from amdbot.providers.github import GitHub
from amdbot.providers.reads import Reads
from amdbot.providers.threads import concurrently
from amdbot.service.bot.dispatch import connected
from amdbot.service.queue.polling import OLDEST
from amdbot.service.settings import BotSettings
from amdbot.service.tasks import ChecksChanged, RepoRef, Task

PULLS, COMMITS = 20, 5
PROBED = 2
"""Of each, until some commit is seen to have such checks."""
MOST_GOING = 50


class _Cursor(Value):
    results: dict[str, str]
    """By commit, a digest of its checks."""
    going: list[str]
    has_checks: bool


def poll_checks(settings: BotSettings, ref: RepoRef, submit: Callable[[Sequence[Task]], None]) -> None:
    """The first call only notes how things stand."""
    ledger = Ledger(settings.folder(ref.repo))
    stored = ledger.read("cursor:checks")
    last = _Cursor.model_validate_json(stored) if stored else _Cursor(results={}, going=[], has_checks=False)
    with connected(settings, ref, background=True) as github:
        checks = _read(github, last, wide=last.has_checks or not stored)
    results = {sha: _digest(found) for sha, found in checks.items()}
    changed = [sha for sha in checks if checks[sha] and results[sha] != last.results.get(sha)]
    fresh = [sha for sha in changed if stored and (sha in last.results or _is_recent(checks[sha]))]
    submit([ChecksChanged(place=ref, sha=sha, due=time.time()) for sha in fresh])
    going = [sha for sha, found in checks.items() if any(check.state == "pending" for check in found)]
    has_checks = last.has_checks or any(checks.values())
    moved = _Cursor(results=results, going=going[:MOST_GOING], has_checks=has_checks)
    ledger.write("cursor:checks", moved.model_dump_json())


def _read(github: GitHub, last: _Cursor, *, wide: bool) -> dict[str, list[Check]]:
    """Of the last updated PRs, the newest commits, and those that were pending. Not jobs of Actions."""
    heads = [pull["head"]["sha"] for pull in github.recent_pulls()[: PULLS if wide else PROBED]]
    tips = [each.sha for each in github.branch_commits(github.default_branch(), COMMITS if wide else PROBED)]
    shas, reads = list(dict.fromkeys([*heads, *tips, *last.going])), Reads()
    found = concurrently(lambda sha: [c for c in github.checks_of(sha, reads) if not c.run_id], shas)
    if reads.failed:
        raise Temporary(reads.failed[0])
    return dict(zip(shas, found, strict=True))


def _digest(checks: list[Check]) -> str:
    return hashlib.sha256("".join(sorted(c.model_dump_json() for c in checks)).encode()).hexdigest()[:16]


def _is_recent(checks: list[Check]) -> bool:
    """A comment brings an old PR back among the last updated."""
    return any(each.completed_at and datetime.now(UTC) - each.completed_at < OLDEST for each in checks)
