"""Carries out one task or workflow, and decides what becomes of it when that fails."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache, partial
from typing import Any, NamedTuple, get_type_hints

from pydantic import TypeAdapter

from amdbot.errors import AmdbotError
from amdbot.providers import RateLimited, Refused, Temporary
from amdbot.providers.github import GitHub, connect
from amdbot.service import metrics
from amdbot.service.bot import admission, answers, checks, reports, run_starts, runs, smoke
from amdbot.service.bot.flow import Flow
from amdbot.service.bot.session import Session
from amdbot.service.bot.verbs import rerun, settle
from amdbot.service.logs import scrub
from amdbot.service.settings import BotSettings
from amdbot.service.tasks import Apologise, AskTask, Journal, Outcome, RepoRef, Task

HANDLERS: dict[str, Callable[[Session, Any], list[Task]]] = {
    "admit": admission.admit,
    "answer": answers.answer,
    "apologise": answers.apologise,
    "smoke": smoke.start,
    "refresh": reports.refresh,
    "checks_changed": checks.checks_changed,
    "run_started": run_starts.run_started,
    "run_ended": lambda session, task: runs.run_ended(session, task) + settle.after_run(session, task),
}
WORKFLOWS: dict[str, Callable[[Flow, Any], None]] = {
    "rerun": rerun.workflow,
    "settle": settle.workflow,
    "settle_unasked": settle.unasked_workflow,
}
LONGEST_BACKOFF = 600
LONGEST_WAIT_IN_ACTION = 65
APOLOGY_ATTEMPTS = 150
"""About a day's worth: an outage that ended the task is likely to outlast it."""
ATTEMPTS_AFTER_A_BUG = 2
KEPT_FOR_COMMANDS = 0.25
"""History stops while this share of the bot's quota remains, so that people are still answered."""

log = logging.getLogger(__name__)


class _Retry(NamedTuple):
    reason: str
    failures: int
    wait: float | None
    """None when it is given up."""


class _GivenUp(Exception):
    pass


class _TaskFlow:
    def __init__(self, task: Task, settings: BotSettings, journal: Journal | None) -> None:
        self._task, self._settings, self._journal = task, settings, journal
        self._now = 0.0
        """When the last step ended, which is the same on a replay."""
        self.unqueued: list[Task] = []

    def step(self, work: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        form, failures = _result_form(work), 0
        while True:
            attempt = partial(self._attempt, lambda session: work(session, *args, **kwargs), form, failures)
            done = self._journal.record(work.__name__, attempt) if self._journal else attempt()
            if "value" in done:
                self._now = done["at"]
                return form.validate_python(done["value"])
            if done["wait"] is None:
                raise _GivenUp(done["reason"])
            failures = done["failures"]
            (self._journal or time).sleep(done["wait"])

    def wait(self, until: datetime) -> str | None:
        if self._journal is None:
            return "CI is still going, and an Action cannot wait: ask again when it has ended"
        if self._now > until.timestamp():
            return "CI was still going a day after you asked"
        self._journal.sleep(self._settings.watch_seconds)
        return None

    def submit(self, task: Task) -> None:
        (self._journal.submit if self._journal else self.unqueued.append)(task)

    def _attempt(
        self, work: Callable[[Session], Any], form: TypeAdapter[Any], failures: int
    ) -> dict[str, Any]:
        settings, lasting = self._settings, self._journal is not None
        try:
            with connected(settings, self._task.place) as github:
                value = work(Session(settings, github, lasting))
            return {"value": form.dump_python(value, mode="json"), "at": time.time()}
        except Exception as error:
            retry = _retry(self._task, failures, error, settings, lasting)
            return retry._replace(reason=scrub(retry.reason, settings))._asdict()


@cache
def _result_form(work: Callable[..., Any]) -> TypeAdapter[Any]:
    return TypeAdapter(get_type_hints(work)["return"])


def perform(task: Task, settings: BotSettings, *, lasting: bool) -> Outcome:
    """Never raises: a failure becomes another attempt, or an apology to whoever asked."""
    if task.kind in WORKFLOWS:
        return run_workflow(task, settings, None)
    started = time.monotonic()
    try:
        with connected(settings, task.place, background=task.queue == "runs") as github:
            session = Session(settings, github, lasting)
            for_us = not isinstance(task, AskTask) or session.is_addressed(task.ask)
            outcome, label = Outcome(HANDLERS[task.kind](session, task) if for_us else []), "done"
    except Exception as error:
        retry = _retry(task, task.failures, error, settings, lasting)
        if retry.wait is None:
            outcome = give_up(task, retry.reason, settings)
        else:
            outcome = Outcome([task.again(time.time() + retry.wait, failures=retry.failures)])
        label = "failed" if outcome.failure else "postponed"
    seconds = time.monotonic() - started
    metrics.tasks.labels(task.kind, label).inc()
    metrics.task_seconds.labels(task.kind).observe(seconds)
    log.info("Task %s", label, extra={"task": task.id, "seconds": round(seconds, 3)})
    return outcome


def run_workflow(task: Task, settings: BotSettings, journal: Journal | None) -> Outcome:
    """With no journal, as in an Action, it goes as far as its first wait."""
    flow = _TaskFlow(task, settings, journal)
    try:
        WORKFLOWS[task.kind](flow, task)
        outcome = Outcome(flow.unqueued)
    except _GivenUp as error:
        outcome = give_up(task, str(error), settings)
    label = "failed" if outcome.failure else "done"
    metrics.tasks.labels(task.kind, label).inc()
    log.info("Task %s", label, extra={"task": task.id})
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


def _retry(task: Task, earlier: int, error: Exception, settings: BotSettings, lasting: bool) -> _Retry:
    """What follows from an error, after so many `earlier` failures."""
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
    failures = earlier + (not patient)
    wait = max(wait, min(settings.poll_seconds / 2 * 2**earlier, LONGEST_BACKOFF))
    if failures >= attempts or (not lasting and wait > LONGEST_WAIT_IN_ACTION):
        return _Retry(reason, failures, None)
    log.warning("Trying again in %.0f s: %s", wait, reason, extra={"task": task.id})
    return _Retry(reason, failures, wait)
