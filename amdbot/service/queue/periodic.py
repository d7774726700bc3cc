"""The worker's periodic jobs: emptying the inbox, polling, catching up, bisecting and pruning."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from amdbot.errors import AmdbotError
from amdbot.history import history_file
from amdbot.history.ledger import Ledger
from amdbot.logs.input.redaction import redact_chunks
from amdbot.pipeline.record import open_history
from amdbot.providers import LogCache, Refused, Temporary
from amdbot.providers.github import App
from amdbot.service import metrics
from amdbot.service.bot import breaks
from amdbot.service.bot.dispatch import connected
from amdbot.service.bot.events import EVENTS
from amdbot.service.bot.session import Session
from amdbot.service.queue.check_polling import poll_checks
from amdbot.service.queue.durable import Queue
from amdbot.service.queue.gates import sweep_gates
from amdbot.service.queue.inbox import Inbox
from amdbot.service.queue.polling import OVERLAP, Poller
from amdbot.service.settings import BotSettings
from amdbot.service.tasks import RepoRef

INBOX_SECONDS = 0.1
CATCH_UP_SECONDS = 600
PRUNE_SECONDS = 3600

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PeriodicJob:
    name: str
    seconds: float
    run: Callable[[], None]
    repo: str | None = None

    def __str__(self) -> str:
        return f"Polling {self.repo} for {self.name}" if self.repo else f"The periodic job {self.name}"


def periodic_jobs(
    settings: BotSettings, queue: Queue, inbox: Inbox, polled: list[RepoRef], started: datetime
) -> list[PeriodicJob]:
    jobs = [
        PeriodicJob("inbox", INBOX_SECONDS, partial(inbox.empty_into, queue.submit)),
        PeriodicJob("rescue", settings.watch_seconds, queue.requeue_dropped),
        PeriodicJob(
            "gates",
            CATCH_UP_SECONDS,
            partial(sweep_gates, settings, partial(_served_repos, settings), queue.submit),
        ),
        PeriodicJob("breaks", CATCH_UP_SECONDS, partial(_look_after_breaks, settings)),
        PeriodicJob("prune", PRUNE_SECONDS, partial(_prune, settings, queue)),
    ]
    for ref in polled:
        if (owner := settings.owner(ref.repo)) != settings.worker:
            log.warning("%s is polled only if its owner, the worker %s, has --poll too", ref.repo, owner)
            continue
        poller = Poller(settings, ref, queue.submit)
        poller.begin(started)
        jobs.append(PeriodicJob("comments", settings.poll_seconds, poller.poll_comments, ref.repo))
        jobs.append(PeriodicJob("runs", settings.watch_seconds, poller.poll_runs, ref.repo))
        checks = partial(poll_checks, settings, ref, queue.submit)
        jobs.append(PeriodicJob("checks", 2 * settings.watch_seconds, checks, ref.repo))
        log.info("Polling %s for commands", ref.repo)
    if settings.webhook_secret and settings.is_app:
        jobs.append(PeriodicJob("catch_up", CATCH_UP_SECONDS, partial(_redeliver, settings)))
    elif settings.webhook_secret:
        jobs.append(PeriodicJob("catch_up", CATCH_UP_SECONDS, _CatchUpByPolling(settings, queue, polled)))
    return jobs


@contextmanager
def repeating(jobs: list[PeriodicJob], settings: BotSettings) -> Iterator[None]:
    """Repeats each job in a thread of its own until the block ends."""
    stop = threading.Event()
    for job in jobs:
        threading.Thread(target=_repeat, args=(job, settings, stop), name=job.name, daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def _repeat(job: PeriodicJob, settings: BotSettings, stop: threading.Event) -> None:
    wait = 0.0
    while not stop.wait(wait):
        wait, outcome = job.seconds, "failed"
        try:
            job.run()
            outcome = "done"
        except Temporary as error:
            log.warning("%s will be tried again: %s", job, error)
            wait = max(error.retry_after, min(job.seconds, settings.watch_seconds))
        except AmdbotError as error:
            remedy = f". See `amdbot doctor --repo {job.repo}`" if job.repo else ""
            log.error("%s failed: %s%s", job, error, remedy)
            wait = max(job.seconds, settings.watch_seconds)
        except Exception:
            log.exception("%s failed", job)
            wait = max(job.seconds, settings.poll_seconds)
        metrics.periodic_jobs.labels(job.name, outcome).inc()


def _redeliver(settings: BotSettings) -> None:
    """Asks GitHub to repeat the deliveries that failed. One that fails again is listed again next time."""
    ledger, now = Ledger(settings.home), datetime.now(UTC)
    checked = ledger.read_time("cursor:deliveries")
    with App(settings) as app:
        failed = app.failed_deliveries(checked and checked - OVERLAP)
        # Asking is slow, being a write, and people wait for the comments.
        for delivery in sorted(failed, key=lambda delivery: delivery.event != "issue_comment"):
            hopeless = delivery.status_code in (400, 413)
            if EVENTS.get(delivery.event, "") == delivery.action and not hopeless:
                with _skipping_refusals():
                    app.redeliver(delivery)
    ledger.write_time("cursor:deliveries", now)


class _CatchUpByPolling:
    """A token cannot ask for deliveries again, so it polls: for comments slowly, for runs at each start."""

    def __init__(self, settings: BotSettings, queue: Queue, polled: list[RepoRef]) -> None:
        self._settings, self._queue, self._polled = settings, queue, polled
        self._ledger = Ledger(settings.home)
        self._behind = _served_repos(settings)

    def __call__(self) -> None:
        now = datetime.now(UTC)
        since = (self._ledger.read_time("alive") or now) - OVERLAP
        for ref in _served_repos(self._settings):
            if ref not in self._polled:
                with _skipping_refusals():
                    self._poll(ref, since)
        self._ledger.write_time("alive", now)

    def _poll(self, ref: RepoRef, since: datetime) -> None:
        poller = Poller(self._settings, ref, self._queue.submit)
        poller.begin(since)
        poller.poll_comments()
        if ref in self._behind:
            poller.catch_up_on_runs(since)
            self._behind.remove(ref)


@contextmanager
def _skipping_refusals() -> Iterator[None]:
    """One delivery or repository that is gone must not keep the others waiting for ever."""
    try:
        yield
    except Refused as error:
        log.warning("Could not catch up: %s", error)


def _look_after_breaks(settings: BotSettings) -> None:
    """Goes on where a delivery was lost, GitHub was down, or the day's budget was spent."""
    for ref in _served_repos(settings):
        if history_file(settings, ref.repo).exists():
            with open_history(settings, ref.repo) as history:
                is_watched = breaks.is_watched(history)
            if is_watched:
                with _skipping_refusals(), connected(settings, ref, background=True) as github:
                    breaks.look_after(Session(settings, github, lasting=True))


def _prune(settings: BotSettings, queue: Queue) -> None:
    queue.prune()
    for ref in _served_repos(settings):
        folder = settings.folder(ref.repo)
        Ledger(folder).prune(settings.keep_history_days)
        # A triage prunes these too, but a repository may have runs and no one who asks.
        LogCache(folder / "logs", redact_chunks).prune(settings.keep_logs_days)
        if history_file(settings, ref.repo).exists():
            with open_history(settings, ref.repo) as history:
                history.prune(settings.keep_history_days)


def _served_repos(settings: BotSettings) -> list[RepoRef]:
    """The repositories that this worker has had a task of."""
    folders = [file.parent for file in settings.folder("").glob(f"*/*/{Ledger.FILE}")]
    return [RepoRef(repo=f"{folder.parent.name}/{folder.name}") for folder in folders]
