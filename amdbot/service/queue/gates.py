"""The periodic sweep of merge gates."""

import logging
from collections.abc import Callable, Sequence

from amdbot.errors import AmdbotError
from amdbot.history import history_file
from amdbot.pipeline.record import open_history
from amdbot.service.bot.dispatch import connected
from amdbot.service.bot.gate_sweep import sweep
from amdbot.service.bot.session import Session
from amdbot.service.settings import BotSettings
from amdbot.service.tasks import RepoRef, Task

log = logging.getLogger(__name__)


def sweep_gates(
    settings: BotSettings, repos: Callable[[], list[RepoRef]], submit: Callable[[Sequence[Task]], None]
) -> None:
    """A repository that has never had a gate costs no request."""
    for ref in repos():
        try:
            if _has_gates(settings, ref):
                with connected(settings, ref) as github:
                    submit(sweep(Session(settings, github, lasting=True), ref))
        except AmdbotError as error:
            log.warning("The merge gates of %s could not be checked: %s", ref.repo, error)


def _has_gates(settings: BotSettings, ref: RepoRef) -> bool:
    if not history_file(settings, ref.repo).exists():
        return False
    with open_history(settings, ref.repo) as history:
        return bool(history.verdicts.gates())
