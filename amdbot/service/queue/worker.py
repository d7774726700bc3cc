"""The worker: runs the queue's tasks and the periodic jobs."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from functools import partial

from prometheus_client import generate_latest

from amdbot.advisor.settings import AdvisorSettings
from amdbot.config import load_profile
from amdbot.providers import repository_name
from amdbot.providers.github import App, connect
from amdbot.service import metrics
from amdbot.service.bot.dispatch import give_up, perform, run_workflow
from amdbot.service.bot.events import repo_ref
from amdbot.service.queue.database import worker_lock
from amdbot.service.queue.durable import Queue
from amdbot.service.queue.inbox import Inbox
from amdbot.service.queue.periodic import periodic_jobs, repeating
from amdbot.service.settings import BotSettings

DATABASE_SECONDS = 3

log = logging.getLogger(__name__)


@contextmanager
def running_worker(
    settings: BotSettings, poll: list[str], started: datetime
) -> Iterator[Callable[[], metrics.WorkerStatus]]:
    polled = list(dict.fromkeys(repo_ref(repository_name(repo)) for repo in poll))
    if polled or settings.webhook_secret:
        _check_settings(settings)
    queue, inbox, counting = Queue(settings), Inbox(settings.home), ThreadPoolExecutor(1)

    def status() -> metrics.WorkerStatus:
        problem = None
        try:
            # In this order, so that a task on its way from the one to the other is counted.
            metrics.queued.set(len(inbox) + counting.submit(queue.length).result(DATABASE_SECONDS))
        except Exception:
            problem = "the queue's database does not answer"
        return metrics.WorkerStatus(problem, generate_latest())

    with (
        worker_lock(settings),
        queue.running(partial(perform, lasting=True), run_workflow, give_up),
        repeating(periodic_jobs(settings, queue, inbox, polled, started), settings),
    ):
        log.info("Working")
        if not (polled or settings.webhook_secret):
            log.warning("Serving pages only. To answer comments, set AMDBOT_WEBHOOK_SECRET or use --poll")
        yield status


def _check_settings(settings: BotSettings) -> None:
    """Asks GitHub nothing: the bot must start, and store deliveries, while GitHub's API is down."""
    with App(settings) if settings.is_app else connect(settings, "any/repository"):
        pass
    load_profile(settings.profile)
    if settings.llm:
        AdvisorSettings.load()
