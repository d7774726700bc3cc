"""Asks whether the workflows that stopped red still exist."""

import time
from functools import partial

from amdbot.history import History, health_of
from amdbot.history.queries.series import days_stale
from amdbot.history.workflows import last_runs, mark_deleted
from amdbot.providers import Forge
from amdbot.providers.errors import tolerating


def find_deleted_workflows(forge: Forge, history: History) -> None:
    """A workflow was deleted if its last run's commit has its file, and the default branch does not."""
    if not (stopped := [run for run in last_runs(history.db) if days_stale(run["at"])]):
        return
    with health_of(history) as health:
        red = {each.workflow for found in health.breaks for each in found.affected}
        red |= {item.workflow for item in health.unexplained}
    for run in (run for run in stopped if run["label"] in red):
        read = partial(forge.read_file, run["path"])
        is_gone = tolerating(partial(read, forge.default_branch())) is None
        if is_gone and isinstance(tolerating(partial(read, run["sha"])), bytes):
            mark_deleted(history.db, run["label"], int(time.time()))
