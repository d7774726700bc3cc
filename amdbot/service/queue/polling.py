"""Polls for comments and finished runs. While nothing changes, GitHub answers 304, which costs no quota."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial

from amdbot.history.ledger import Ledger
from amdbot.model import Id, Run, Value
from amdbot.providers.errors import unless_missing
from amdbot.service.bot.dispatch import connected
from amdbot.service.bot.events import tasks_of_comment, tasks_of_run, tasks_of_start
from amdbot.service.settings import BotSettings
from amdbot.service.tasks import RepoRef, Task

OLDEST = timedelta(days=3)
"""As long as GitHub keeps a webhook's deliveries. Whoever asked before that has moved on."""
OVERLAP = timedelta(minutes=1)
"""A comment can be listed later than one that was written after it."""
LONGEST_RUN = timedelta(days=1)
MOST_RUNS = 1000


class _RunCursor(Value):
    newest: datetime | None = None
    going: list[Id]


class Poller:
    """A cursor moves only once the tasks before it are stored, so a crash repeats and never skips."""

    def __init__(self, settings: BotSettings, ref: RepoRef, submit: Callable[[Sequence[Task]], None]) -> None:
        self._settings, self._ref, self._submit = settings, ref, submit
        self._ledger = Ledger(settings.folder(ref.repo))
        self._handled: set[int] = set()

    def begin(self, since: datetime) -> None:
        """Sets the cursor if there is none yet. Earlier comments are ignored."""
        if self._ledger.read("cursor:comments") is None:
            self._ledger.write_time("cursor:comments", since.replace(microsecond=0))

    def poll_comments(self) -> None:
        oldest = datetime.now(UTC) - OLDEST
        # Moving by whole days, a quiet repository's address stays the same, and its answer free.
        floor = oldest.replace(hour=0, minute=0, second=0, microsecond=0)
        cursor = max(self._ledger.read_time("cursor:comments") or floor, floor)
        with connected(self._settings, self._ref) as github:
            comments = github.comments_since(cursor)
        for comment in comments:
            # Others can edit a comment, so an edited one need not be what its author wrote.
            if comment.id not in self._handled and oldest < comment.created_at == comment.updated_at:
                self._submit(tasks_of_comment(self._ref, comment, self._settings.handle))
        self._handled = {comment.id for comment in comments}
        if comments and comments[-1].updated_at - OVERLAP > cursor:
            self._ledger.write_time("cursor:comments", comments[-1].updated_at - OVERLAP)

    def poll_runs(self) -> None:
        """Runs are listed by when they began, so those that are going are remembered until they end."""
        stored = self._ledger.read("cursor:runs")
        cursor = _RunCursor.model_validate_json(stored) if stored else _RunCursor(going=[])
        with connected(self._settings, self._ref, background=True) as github:
            new = github.list_runs(created_after=cursor.newest, limit=MOST_RUNS if stored else 1)
            runs = {run.id: run for run in new}
            for status in ("queued", "in_progress"):
                runs |= {run.id: run for run in github.list_runs(status=status, limit=MOST_RUNS)}
            missing = [run_id for run_id in cursor.going if run_id not in runs]
            unlisted = [unless_missing(partial(github.get_run, run_id)) for run_id in missing]
        runs |= {run.id: run for run in unlisted if run}
        self._submit_runs([run for run in runs.values() if stored])
        started = [run for run in runs.values() if stored and run.id not in cursor.going]
        self._submit([task for run in started for task in tasks_of_start(self._ref, run)])
        going = [run.id for run in runs.values() if run.status != "completed"]
        moved = _RunCursor(newest=new[0].created_at if new else cursor.newest, going=going)
        self._ledger.write("cursor:runs", moved.model_dump_json())

    def catch_up_on_runs(self, since: datetime) -> None:
        """Submits the recently finished runs once, for a webhook that cannot be asked to redeliver."""
        began = max(since, datetime.now(UTC) - OLDEST) - LONGEST_RUN
        with connected(self._settings, self._ref, background=True) as github:
            self._submit_runs(github.list_runs(status="completed", created_after=began, limit=MOST_RUNS))

    def _submit_runs(self, runs: list[Run]) -> None:
        tasks = [task for run in reversed(runs) for task in tasks_of_run(self._ref, run)]
        self._submit([task for task in tasks if not self._ledger.read(task.ledger_key)])
