"""Carries out one task, and decides what becomes of it when that fails."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from amdbot.errors import AmdbotError
from amdbot.providers import RateLimited, Refused, Temporary
from amdbot.providers.github import GitHub, connect
from amdbot.service import metrics
from amdbot.service.bot import admission, answers, reports, runs, smoke
from amdbot.service.bot.session import Session
from amdbot.service.bot.verbs import rerun
from amdbot.service.logs import scrub
from amdbot.service.settings import BotSettings
from amdbot.service.tasks import Apologise, AskTask, Outcome, RepoRef, Task

HANDLERS: dict[str, Callable[[Session, Any], list[Task]]] = {
    "admit": admission.admit,
    "answer": answers.answer,
    "apologise": answers.apologise,
    "rerun": rerun.carry_out,
    "smoke": smoke.start,
    "refresh": reports.refresh,
    "run_ended": runs.run_ended,
}
LONGEST_BACKOFF = 600
LONGEST_WAIT_IN_ACTION = 65
APOLOGY_ATTEMPTS = 150
"""About a day's worth: an outage that ended the task is likely to outlast it."""
ATTEMPTS_AFTER_A_BUG = 2
KEPT_FOR_COMMANDS = 0.25
"""History stops while this share of the bot's quota remains, so that people are still answered."""

log = logging.getLogger(__name__)


def perform(task: Task, settings: BotSettings, *, lasting: bool) -> Outcome:
    """Never raises: a failure becomes another attempt, or an apology to whoever asked."""
    started = time.monotonic()
    try:
        with connected(settings, task.place, background=task.queue == "runs") as github:
            session = Session(settings, github, lasting)
            for_us = not isinstance(task, AskTask) or session.is_addressed(task.ask)
            outcome, label = Outcome(HANDLERS[task.kind](session, task) if for_us else []), "done"
    except Exception as error:
        outcome = _after_error(task, error, settings, lasting)
        label = "failed" if outcome.failure else "postponed"
    seconds = time.monotonic() - started
    metrics.tasks.labels(task.kind, label).inc()
    metrics.task_seconds.labels(task.kind).observe(seconds)
    log.info("Task %s", label, extra={"task": task.id, "seconds": round(seconds, 3)})
    return outcome


def give_up(task: Task, reason: str, settings: BotSettings) -> Outcome:
    log.error("Giving up: %s", reason, extra={"task": task.id})
    public = scrub(reason, settings).replace(str(settings.home), "AMDBOT_HOME")
    if isinstance(task, AskTask) and not isinstance(task, Apologise):
        return Outcome([Apologise(place=task.place, ask=task.ask, reason=public)], public)
    return Outcome([], public)


@contextmanager
def connected(settings: BotSettings, ref: RepoRef, *, background: bool = False) -> Iterator[GitHub]:
    if background:
        reserve = settings.quota_reserve + KEPT_FOR_COMMANDS * (1 - settings.quota_reserve)
        settings = settings.model_copy(update={"quota_reserve": reserve})
    with connect(settings, ref.repo, ref.installation if settings.is_app else None) as github:
        try:
            yield github
        finally:
            metrics.github_requests.inc(github.requests_made)
            if github.quota.limit:
                metrics.quota_remaining.set(github.quota.remaining)


def _after_error(task: Task, error: Exception, settings: BotSettings, lasting: bool) -> Outcome:
    reason, attempts, wait = str(error), 1, 0.0
    if isinstance(error, Temporary):
        attempts = APOLOGY_ATTEMPTS if isinstance(task, Apologise) else settings.attempts
        wait = error.retry_after
    elif isinstance(error, Refused) and error.status in (0, 404) and not isinstance(task, AskTask):
        attempts = settings.attempts  # In an outage, GitHub also gives 404s and pages that are not JSON.
    elif not isinstance(error, AmdbotError):
        log.error("A bug", exc_info=error, extra={"task": task.id})
        reason = f"amdbot has a bug ({type(error).__name__}). Its log has the details"
        attempts = ATTEMPTS_AFTER_A_BUG
    # A command waits for the quota however long it takes. History cannot, or its backlog would only grow.
    patient = lasting and isinstance(error, RateLimited) and task.queue != "runs"
    failures = task.failures + (not patient)
    wait = max(wait, min(settings.poll_seconds / 2 * 2**task.failures, LONGEST_BACKOFF))
    if failures >= attempts or (not lasting and wait > LONGEST_WAIT_IN_ACTION):
        return give_up(task, reason, settings)
    log.warning("Trying again in %.0f s: %s", wait, reason, extra={"task": task.id})
    return Outcome([task.again(time.time() + wait, failures=failures)])
