"""Goes through the default branch's commits, for the runs of other services that their checks lead to."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from pydantic import BaseModel

from amdbot.history import History
from amdbot.model import Id, Run
from amdbot.pipeline.linked_runs import linked_runs
from amdbot.providers import Providers
from amdbot.providers.errors import is_denied, tolerating

CURSOR = "of commits"
NEWEST = 3
"""They show whether any other service reports here. If one does, each sync reads them again, for retries."""
MOST_COMMITS = 2000
FIRST_CHECK = timedelta(hours=1)
"""A commit that has no check after this long will get none."""


class _Cursor(BaseModel):
    done: set[str] = set()
    """The commits whose runs have all ended and been recorded."""
    workflows: list[Id] = []


class CommitWalk:
    """A commit is done only when the caller, having recorded its runs, asks for the next."""

    def __init__(self, providers: Providers, history: History, days: int) -> None:
        self._providers, self._history = providers, history
        self._since = datetime.now(UTC) - timedelta(days=days)
        self._cursor = _Cursor.model_validate_json(history.cursor(CURSOR) or "{}")

    @property
    def workflows(self) -> list[Id]:
        """All that this walk and earlier ones have met."""
        return self._cursor.workflows

    def pages(self) -> Iterator[list[Run]]:
        forge, cursor = self._providers.forge, self._cursor
        main = forge.default_branch()
        newest = tolerating(lambda: forge.branch_commits(main, NEWEST))
        if isinstance(newest, Exception):
            if is_denied(newest):  # A token for CI alone.
                return
            raise newest
        if not cursor.workflows:
            cursor.done &= {commit.sha for commit in newest}
        for commit in newest:
            if cursor.workflows or commit.sha not in cursor.done:
                yield from self._read(commit.sha, commit.committed_at)
        if cursor.workflows:
            commits = forge.branch_commits(main, MOST_COMMITS, self._since)
            cursor.done &= {commit.sha for commit in commits}
            for commit in commits:
                if commit.sha not in cursor.done and commit not in newest:
                    yield from self._read(commit.sha, commit.committed_at)

    def _read(self, sha: str, at: datetime | None) -> Iterator[list[Run]]:
        cursor = self._cursor
        runs = linked_runs(self._providers, sha, self._providers.forge.default_branch(), at)
        yield [run for run in runs if run.created_at and run.created_at >= self._since]
        cursor.workflows = list(dict.fromkeys([*cursor.workflows, *(run.workflow_id for run in runs)]))
        age = datetime.now(UTC) - (at or self._since)
        if all(run.status == "completed" for run in runs) and (runs or age > FIRST_CHECK):
            cursor.done.add(sha)
        self._history.save_cursor(CURSOR, cursor.model_dump_json())
