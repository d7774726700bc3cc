"""Starts the worker in a child process and asks for its status. When either process ends, both do."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from multiprocessing.connection import Connection, wait
from typing import Self

from amdbot.errors import AmdbotError
from amdbot.service.logs import log_as_json
from amdbot.service.metrics import WorkerStatus
from amdbot.service.settings import BotSettings

ANSWER_SECONDS = 10
STOP_SECONDS = 15


class WorkerProcess:
    def __init__(self, settings: BotSettings, poll: list[str]) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, self._child_pipe = context.Pipe()
        self._process = context.Process(
            target=_main, args=(settings, poll, datetime.now(UTC), self._child_pipe)
        )
        self._lock = threading.Lock()
        self._answer_pending = False

    def __enter__(self) -> Self:
        # Inherited, so that an early Ctrl-C does not end its imports with a traceback.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        self._process.start()
        signal.signal(signal.SIGINT, handler)
        self._child_pipe.close()
        return self

    def __exit__(self, *_: object) -> None:
        self._pipe.close()
        try:
            self._process.join(STOP_SECONDS)
        finally:
            self._process.kill()

    def wait_until_ready(self) -> None:
        try:
            refusal = self._pipe.recv()
        except EOFError:
            refusal = "The worker's process ended while it started"
        if refusal:
            raise AmdbotError(refusal)

    def when_ended(self, call: Callable[[], None]) -> None:
        _on_exit(self._process.sentinel, call)

    def status(self) -> WorkerStatus:
        with self._lock, suppress(OSError, EOFError):
            if not self._answer_pending:
                self._pipe.send(None)
            self._answer_pending = not self._pipe.poll(ANSWER_SECONDS)
            if not self._answer_pending:
                status: WorkerStatus = self._pipe.recv()
                return status
        return WorkerStatus("the worker does not answer")


def _main(settings: BotSettings, poll: list[str], started: datetime, server: Connection) -> None:
    """Says that it is ready, or why not, and then answers with its status until the pipe closes."""
    if parent := multiprocessing.parent_process():
        _on_exit(parent.sentinel, lambda: os._exit(1))
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: None)  # A signal to the whole group is the server's to act on.
    if os.name != "nt":
        os.nice(5)  # GitHub waits ten seconds for an acknowledgement, and work can wait.
    log_as_json(settings)
    gc.disable()  # Imports make no garbage to speak of, and what they make need never be looked at again.
    from amdbot.service.queue.worker import running_worker

    gc.freeze()
    gc.enable()
    with suppress(EOFError, ConnectionError):
        try:
            with running_worker(settings, poll, started) as status:
                server.send(None)
                while True:
                    server.recv()
                    server.send(status())
        except AmdbotError as error:
            server.send(str(error))
    os._exit(0)  # A task that is still running is resumed at the next start, and must not be waited for.


def _on_exit(sentinel: int, call: Callable[[], None]) -> None:
    def watch() -> None:
        wait([sentinel])
        call()

    threading.Thread(target=watch, daemon=True).start()
