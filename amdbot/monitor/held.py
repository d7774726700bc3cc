"""Asks whether the PRs that breaks hold up are still open."""

import time
from functools import partial

from amdbot.history import History, health_of
from amdbot.history.pulls import read_times, save_pull
from amdbot.history.queries.values import HeldPullRequest
from amdbot.model import PullRequest
from amdbot.providers import Providers
from amdbot.providers.errors import tolerating

MOST_PULLS = 30
"""In one sync. Each costs a request, or three while its number is not known."""
FRESH_SECONDS = 600


def read_held_pulls(providers: Providers, history: History) -> None:
    """Those that were read longest ago come first. One that cannot be read stays listed."""
    with health_of(history) as health:
        held = {pr.number or f"run {pr.run_id}": pr for found in health.breaks for pr in found.held}
    read_at, stale = read_times(history.db), time.time() - FRESH_SECONDS
    due = [pr for pr in held.values() if read_at.get(pr.number or 0, 0) < stale]
    for pr in sorted(due, key=lambda pr: read_at.get(pr.number or 0, 0))[:MOST_PULLS]:
        if isinstance(pull := tolerating(partial(_read, providers, pr)), PullRequest):
            save_pull(history.db, pull)


def _read(providers: Providers, held: HeldPullRequest) -> PullRequest | None:
    forge, ci = providers
    number = held.number or forge.pull_of_run(ci.get_run(held.run_id))
    return forge.get_pull(number) if number else None
