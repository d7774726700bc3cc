"""Lists a repository's runs page by page, from where the last sync stopped."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta

from pydantic import BaseModel

from amdbot.errors import AmdbotError
from amdbot.history import History
from amdbot.model import Id, Run
from amdbot.providers import CiProvider

PAGE = 100
MOST_IN_ONE_SECOND = 1000
LISTING_LAG = timedelta(minutes=10)
"""A run may show in the listing a little after a newer one does."""
LIKELY_RERUN = timedelta(days=1)
LAST_RERUN = timedelta(days=30)
RECHECKED_PAGES = 5

Span = tuple[datetime, datetime]


class Cursor(BaseModel):
    oldest: datetime
    newest: datetime
    gaps: list[Span] = []
    """What is not listed yet between those two, the newest first."""
    watched: dict[Id, datetime] = {}
    """The runs that were unfinished, or red and young enough that a rerun is likely, with their times."""
    rechecked: datetime | None = None
    """Any run can be rerun, so the whole is listed over and over, a few pages at a time. This is how far."""


class Backfill:
    """The cursor moves past a page only when the caller, having recorded it, asks for the next."""

    def __init__(
        self,
        ci: CiProvider,
        history: History,
        branch: str | None,
        days: int,
        kept_days: int,
        workflow_id: Id | None = None,
    ) -> None:
        """With no `workflow_id`, it lists all of the code host's own CI."""
        self._ci, self._history, self._branch, self._workflow_id = ci, history, branch, workflow_id
        self._name = f"of branch {branch}" if branch else "of all runs"
        self._name += f" of {workflow_id}" if workflow_id else ""
        self._now = datetime.now(UTC).replace(microsecond=0)
        self._floor = self._now - timedelta(days=kept_days)
        self._start = max(self._now - timedelta(days=days), self._floor)
        stored = history.cursor(self._name)
        fresh = Cursor(oldest=self._start, newest=self._start)
        self._cursor = Cursor.model_validate_json(stored) if stored else fresh
        self._listed: set[Id] = set()

    def pages(self) -> Iterator[list[Run]]:
        stages: list[Callable[[], Iterator[list[Run]]]] = [self._newest, self._watched, self._gaps]
        if self._history.cursor(self._name):
            stages.append(self._recheck)
        try:
            for stage in stages:
                for page in stage():
                    self._save()
                    yield page
                    self._watch(page)
        except AmdbotError:
            # A listing failed, after the cursor had moved past the page before it.
            self._save()
            raise
        self._save()

    def _save(self) -> None:
        self._history.save_cursor(self._name, self._cursor.model_dump_json())

    def _newest(self) -> Iterator[list[Run]]:
        cursor = self._cursor
        if self._start < cursor.oldest:
            cursor.gaps.append((self._start, cursor.oldest))
            cursor.oldest = self._start
        after = max(cursor.newest - LISTING_LAG, cursor.oldest)
        page, rest = self._list(after, None)
        yield page
        # The provider's clock dates the runs, so ours does not move the cursor.
        cursor.newest = max([cursor.newest, *map(self._created, page)])
        cursor.gaps[:0] = [(after, rest)] if rest else []

    def _watched(self) -> Iterator[list[Run]]:
        watched = self._cursor.watched
        while due := {run: at for run, at in watched.items() if run not in self._listed}:
            page, rest = self._list(min(due.values()), max(due.values()))
            yield page
            for run, at in due.items():
                if run not in self._listed and (rest is None or at > rest):
                    del watched[run]

    def _gaps(self) -> Iterator[list[Run]]:
        gaps = self._cursor.gaps
        while gaps:
            after, before = gaps[0]
            page, rest = self._list(after, before)
            yield page
            gaps[:1] = [(after, rest)] if rest else []

    def _recheck(self) -> Iterator[list[Run]]:
        cursor = self._cursor
        for _ in range(RECHECKED_PAGES):
            page, rest = self._list(max(cursor.oldest, self._now - LAST_RERUN), cursor.rechecked)
            yield page
            cursor.rechecked = rest
            if rest is None:
                return

    def _list(self, after: datetime, before: datetime | None) -> tuple[list[Run], datetime | None]:
        """The newest page of a span, and where the rest of it ends, if there is a rest."""

        def listed(first: datetime, limit: int) -> list[Run]:
            return self._ci.list_runs(
                branch=self._branch,
                workflow_id=self._workflow_id,
                created_after=first,
                created_before=before,
                limit=limit,
            )

        after = max(after, self._floor)
        page = listed(after, PAGE) if before is None or after <= before else []
        if len(page) < PAGE:
            return page, None
        last = self._created(page[-1])
        if last != before:
            return page, last
        return listed(last, MOST_IN_ONE_SECOND), last - timedelta(seconds=1)

    def _watch(self, page: list[Run]) -> None:
        for run in page:
            self._listed.add(run.id)
            young = self._now - self._created(run) < LIKELY_RERUN
            if run.status != "completed" or (young and run.conclusion not in ("success", "skipped")):
                self._cursor.watched[run.id] = self._created(run)
            else:
                self._cursor.watched.pop(run.id, None)

    def _created(self, run: Run) -> datetime:
        return run.created_at or self._now
