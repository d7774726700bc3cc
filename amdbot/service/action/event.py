"""Carries out the event that started a workflow."""

import json
import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from pydantic import Field

from amdbot.config import FromEnvironment
from amdbot.errors import AmdbotError
from amdbot.providers import Temporary
from amdbot.service.action import memory, schedule
from amdbot.service.bot import breaks
from amdbot.service.bot.dispatch import connected, perform
from amdbot.service.bot.events import repo_ref, tasks_of_comment, tasks_of_event
from amdbot.service.bot.gate_sweep import sweep
from amdbot.service.bot.session import Session
from amdbot.service.settings import BotSettings
from amdbot.service.tasks import Admit, RepoRef, Task

log = logging.getLogger(__name__)


class _Event(FromEnvironment):
    name: str | None = Field(None, validation_alias="GITHUB_EVENT_NAME")
    path: Path | None = Field(None, validation_alias="GITHUB_EVENT_PATH")
    repo: str | None = Field(None, validation_alias="GITHUB_REPOSITORY")
    workflow_ref: str = Field("", validation_alias="GITHUB_WORKFLOW_REF")
    """`OWNER/NAME/PATH@REF`."""

    @property
    def workflow_path(self) -> str:
        return self.workflow_ref.partition("@")[0].split("/", 2)[-1]


def run_action(settings: BotSettings) -> None:
    event = _Event.load()
    if event.name == "schedule" and event.repo:
        failures = _catch_up(settings, event, repo_ref(event.repo))
    elif tasks := _own(_tasks(event, settings.handle), settings):
        failures = _answer(settings, event, tasks)
    else:
        log.info("Nothing to do: the event is neither a command to this bot on a PR nor the end of a CI run")
        return
    if failures:
        raise AmdbotError(failures[0])


def _answer(settings: BotSettings, event: _Event, tasks: list[Task]) -> list[str]:
    if isinstance(tasks[0], Admit):
        _recall_asks(settings, tasks[0])
    # Most events end at their first task, and need no history.
    outcomes = [perform(task, settings, lasting=False) for task in tasks]
    failures = [outcome.failure for outcome in outcomes if outcome.failure]
    if following := [task for outcome in outcomes for task in outcome.next]:
        with _remembering(settings, event, tasks[0].place):
            failures += _work_through(following, settings)
    return failures


def _catch_up(settings: BotSettings, event: _Event, ref: RepoRef) -> list[str]:
    with _remembering(settings, event, ref):
        with connected(settings, ref) as github:
            gates = sweep(Session(settings, github, lasting=False), ref)
            stale = {task.pr: task for task in gates + schedule.stale_reports(github, ref)}.values()
        failures = _work_through(stale, settings)
        schedule.fill_history(settings, ref)
        with connected(settings, ref) as github:
            breaks.look_after(Session(settings, github, lasting=False))
    return failures


@contextmanager
def _remembering(settings: BotSettings, event: _Event, ref: RepoRef) -> Iterator[None]:
    """History helps a verdict, but none waits for it."""
    if event.workflow_path:
        try:
            with connected(settings, ref) as github:
                memory.restore(github, event.workflow_path)
        except AmdbotError as error:
            log.warning("Going on without the stored history: %s", error)
    try:
        yield
    finally:
        memory.save(settings, ref.repo)


def _own(tasks: list[Task], settings: BotSettings) -> list[Task]:
    """Less the commands to others. While GitHub fails, each task finds that out for itself."""
    if asks := [task for task in tasks if isinstance(task, Admit)]:
        with suppress(Temporary), connected(settings, asks[0].place) as github:
            session = Session(settings, github, lasting=False)
            return [task for task in asks if session.is_addressed(task.ask)]
    return tasks


def _work_through(tasks: Iterable[Task], settings: BotSettings) -> list[str]:
    """Runs the tasks and all that follow from them. Returns why any failed for good."""
    waiting, failures = list(tasks), []
    while waiting:
        task = waiting.pop(0)
        time.sleep(max(0, task.due - time.time()))
        outcome = perform(task, settings, lasting=False)
        waiting += outcome.next
        failures += [outcome.failure] if outcome.failure else []
    return failures


def _tasks(event: _Event, handle: str | None) -> list[Task]:
    if event.name is None or event.path is None:
        raise AmdbotError(
            "This command runs in a workflow: GITHUB_EVENT_NAME or GITHUB_EVENT_PATH is not set"
        )
    try:
        payload = json.loads(event.path.read_bytes())
    except OSError as error:
        raise AmdbotError(f"Cannot read GITHUB_EVENT_PATH {event.path}: {error.strerror}") from None
    except (ValueError, RecursionError):
        raise AmdbotError(f"GITHUB_EVENT_PATH {event.path} is not JSON") from None
    return tasks_of_event(event.name, payload, handle)


def _recall_asks(settings: BotSettings, task: Admit) -> None:
    """Each run starts with an empty ledger, so the rate limit counts the person's comments on GitHub."""
    with suppress(Temporary), connected(settings, task.place) as github:
        session = Session(settings, github, lasting=False)
        for comment in github.comments_since(task.ask.at - timedelta(hours=1)):
            if comment.author == task.ask.login and comment.id < task.ask.comment_id:
                for earlier in tasks_of_comment(task.place, comment, settings.handle):
                    if session.is_addressed(earlier.ask):
                        session.ledger.count_ask(earlier.ask.key, comment.author, comment.created_at)
