"""The durable queue, on DBOS. A task that is in it runs, whatever happens to the process."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from dbos import DBOS, DBOSClient, DBOSConfig, DBOSPortableJSONSerializer, EnqueueOptions, WorkflowStatus
from pydantic import ValidationError

from amdbot.service.queue.database import database_url
from amdbot.service.settings import BotSettings
from amdbot.service.tasks import STORED, Journal, Outcome, QueueName, Task

APPLICATION = "amdbot"
VERSION = "1"
"""DBOS resumes only work of the same version. It stands for the workflow's shape, which must not change."""
TASK = "task"
WORKFLOW = "workflow"
"""A release may change a workflow's steps. One that no longer fits its record is dropped, and begins anew."""
MOST_WORKFLOWS = 500
"""Each holds a thread while it waits."""
MOST_CRASHES = 10
"""A task that was running at this many deaths of the process is taken to be their cause."""
KEPT = timedelta(days=14)
"""Longer than GitHub can redeliver, since an id that is forgotten would run again."""
SHUTDOWN_SECONDS = 10

Stored = dict[str, Any]
Perform = Callable[[Task, BotSettings], Outcome]
RunWorkflow = Callable[[Task, BotSettings, Journal], Outcome]
GiveUp = Callable[[Task, str, BotSettings], Outcome]
log = logging.getLogger(__name__)


class Queue:
    def __init__(self, settings: BotSettings) -> None:
        self._settings = settings
        self._widths: dict[QueueName, int] = {"asks": 8, "pulls": settings.concurrency, "runs": 4}
        self._widths["workflows"] = MOST_WORKFLOWS
        self._queues = [_name(settings.worker, queue) for queue in self._widths]
        self._running: set[str] = set()
        self._idle: set[str] = set()
        """Marked as running at the last look, though they were not."""

    @contextmanager
    def running(self, perform: Perform, run_workflow: RunWorkflow, give_up: GiveUp) -> Iterator[None]:
        """Works on this worker's tasks, beginning with those that its last process left unfinished."""
        config: DBOSConfig = {
            "name": APPLICATION,
            "system_database_url": database_url(self._settings),
            "application_version": VERSION,
            "executor_id": self._settings.worker,
            "serializer": DBOSPortableJSONSerializer(),
            "log_level": "WARNING",
        }
        DBOS(config=config)
        self._define_workflows(perform, run_workflow, give_up)
        DBOS.listen_queues(self._queues)
        DBOS.launch()
        for name, width in zip(self._queues, self._widths.values(), strict=True):
            DBOS.register_queue(
                name, worker_concurrency=width, partition_concurrency=1, polling_interval_sec=0.2
            )
        try:
            yield
        finally:
            DBOS.destroy(workflow_completion_timeout_sec=SHUTDOWN_SECONDS if self.length() else 0)

    def submit(self, tasks: Iterable[Task]) -> None:
        _submit(DBOS.enqueue_workflow_with_options, self._settings, tasks)

    def length(self) -> int:
        """Less the workflows, which wait for CI and not for the bot."""
        return len(self._ids(status=["ENQUEUED", "PENDING"], name=TASK))

    def prune(self) -> None:
        before = (datetime.now(UTC) - KEPT).isoformat()
        while old := self._ids(status=["SUCCESS", "ERROR", "CANCELLED"], end_time=before, limit=500):
            DBOS.delete_workflows(old)

    def requeue_dropped(self) -> None:
        """Queues anew what DBOS dropped when it could not write, as on a full disk. It would block its PR."""
        idle = set(self._ids(status="PENDING")) - self._running
        dropped, self._idle = [*(idle & self._idle), *self._ids(status="ERROR")], idle
        for workflow in DBOS.list_workflows(workflow_ids=dropped, load_output=False) if dropped else []:
            if (task := _task_of(workflow)) and task.failures < self._settings.attempts:
                log.warning("Queueing a dropped task again", extra={"task": task.id})
                self.submit([task.again(0, failures=task.failures + 1)])
                DBOS.delete_workflow(task.id)
            elif workflow.status == "PENDING":
                DBOS.cancel_workflow(workflow.workflow_id)

    def _ids(self, **filters: Any) -> list[str]:
        found = DBOS.list_workflows(queue_name=self._queues, load_input=False, load_output=False, **filters)
        return [workflow.workflow_id for workflow in found]

    def _define_workflows(self, perform: Perform, run_workflow: RunWorkflow, give_up: GiveUp) -> None:
        journal = _Journal(self._settings)

        @DBOS.step(name="perform")
        def step(stored: Stored) -> list[Stored]:
            task = STORED.validate_python(stored)
            status = DBOS.get_workflow_status(task.id)
            if task.queue == "workflows":  # Queued by the first release, for which it was a task.
                outcome = Outcome([task.again(0)])
            elif status and (status.recovery_attempts or 0) > MOST_CRASHES:
                reason = f"The bot's process died {MOST_CRASHES} times while it worked on this"
                outcome = give_up(task, reason, self._settings)
            else:
                outcome = perform(task, self._settings)
            return [following.model_dump(mode="json") for following in outcome.next]

        @DBOS.workflow(name=TASK, max_recovery_attempts=3 * MOST_CRASHES)
        def one_step(stored: Stored) -> None:
            with self._marked_running():
                self.submit(map(STORED.validate_python, step(stored)))

        # Every restart while it waits counts as a recovery.
        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=10 * MOST_CRASHES)
        def many_steps(stored: Stored) -> None:
            with self._marked_running():
                self.submit(run_workflow(STORED.validate_python(stored), self._settings, journal).next)

    @contextmanager
    def _marked_running(self) -> Iterator[None]:
        self._running.add(own_id := str(DBOS.workflow_id))
        self._idle.discard(own_id)
        try:
            yield
        finally:
            self._running.discard(own_id)


class _Journal:
    def __init__(self, settings: BotSettings) -> None:
        self._settings = settings
        self._working = threading.Semaphore(settings.concurrency)

    def record(self, name: str, work: Callable[[], Stored]) -> Stored:
        def in_turn() -> Stored:
            with self._working:
                return work()

        return DBOS.run_step({"name": name}, in_turn)

    def sleep(self, seconds: float) -> None:
        DBOS.sleep(seconds)

    def submit(self, task: Task) -> None:
        _submit(DBOS.enqueue_workflow_with_options, self._settings, [task])


def client_submitter(settings: BotSettings) -> Callable[[Iterable[Task]], None]:
    """A `submit` for a process that runs no tasks. While the database is down, it raises and never waits."""
    client = DBOSClient(
        system_database_url=database_url(settings),
        application_name=APPLICATION,
        serializer=DBOSPortableJSONSerializer(),
        retry_connection_errors=False,
        lazy=True,
    )
    return partial(_submit, client.enqueue, settings)


def _submit(
    enqueue: Callable[[EnqueueOptions, Stored], object], settings: BotSettings, tasks: Iterable[Task]
) -> None:
    """When it returns, the tasks are stored for the workers that own their repositories."""
    for task in tasks:
        options: EnqueueOptions = {
            "workflow_name": WORKFLOW if task.queue == "workflows" else TASK,
            "workflow_id": task.id,
            "app_version": VERSION,
            "queue_name": _name(settings.owner(task.place.repo), task.queue),
            "queue_partition_key": task.partition,
        }
        if (delay := task.due - time.time()) > 0:
            options["delay_seconds"] = delay
        enqueue(options, task.model_dump(mode="json"))


def _task_of(workflow: WorkflowStatus) -> Task | None:
    """None for a newer release's kind of task, which is taken up once this worker is upgraded."""
    try:
        return STORED.validate_python(workflow.input and workflow.input["args"][0])
    except ValidationError:
        return None


def _name(worker: str, queue: QueueName) -> str:
    return f"{worker}:{queue}"
