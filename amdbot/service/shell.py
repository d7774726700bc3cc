"""Carries out the bot's workflows at a shell, for `amdbot settle` and `amdbot rerun`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from amdbot.errors import AmdbotError
from amdbot.model import Id, PullRequest
from amdbot.pipeline.collect import collect
from amdbot.pipeline.remote import triage_target
from amdbot.pipeline.result import Triage
from amdbot.providers import Target, Temporary
from amdbot.providers.github import open_target
from amdbot.service.bot.session import Session
from amdbot.service.settings import BotSettings


class ShellSession(Session):
    last: Triage

    def triage(self, pr: int, ended: dict[Id, int] | None = None) -> Triage:
        """It looks for no comment, and keeps its result."""
        self.last = triage_target(
            self.github.providers, Target(self.forge.repo, pr=pr), self.settings, self.profile
        )
        return self.last


@contextmanager
def session_for(
    target: str | None, repo: str | None, pr: int | None, profile: str | None
) -> Iterator[tuple[ShellSession, PullRequest]]:
    if not (target or pr):
        raise AmdbotError("Say which PR: its address, that of one of its runs, or --pr")
    settings = BotSettings.load()
    with open_target(target, settings, repo=repo, pr=pr) as (github, where):
        session = ShellSession(
            settings.model_copy(update={"profile": profile or settings.profile}), github, False
        )
        pull = session.forge.get_pull(where.pr) if where.pr else collect(github.providers, where).pr
        if pull is None:
            raise AmdbotError("This CI belongs to no PR. Name one with --pr")
        if not pull.open:
            raise AmdbotError(f"PR {pull.number} is closed, so nothing is started for it")
        yield session, pull


class ShellFlow:
    """Nothing is stored: asking again finds on the provider what has been started."""

    def __init__(self, session: Session, *, watch: bool) -> None:
        self._session, self._watch = session, watch

    def step(self, work: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        settings = self._session.settings
        for _ in range(settings.attempts - 1 if self._watch else 0):
            try:
                return work(self._session, *args, **kwargs)
            except Temporary as error:
                print(f"Trying again: {error}", file=sys.stderr)
                time.sleep(max(error.retry_after, settings.watch_seconds))
        return work(self._session, *args, **kwargs)

    def wait(self, until: datetime) -> str | None:
        if not self._watch:
            return "CI is still going: ask again when it has ended, or add --watch"
        if datetime.now(UTC) > until:
            return "CI was still going after a day"
        time.sleep(self._session.settings.watch_seconds)
        return None

    def submit(self, task: object) -> None:
        """A shell posts no comment, so it has none to refresh."""
