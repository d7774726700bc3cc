"""The health of CI: breaks, flakes, runners, figures, reports and how well they judged."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property

from amdbot.history.database import moment
from amdbot.history.queries import accuracy, breaks, figures, flakes, grid, known, runners, search, series
from amdbot.history.queries.values import (
    Break,
    Entry,
    Figure,
    Flake,
    Grid,
    ReportLine,
    RunnerFailure,
    RunnerRecord,
    Unexplained,
)
from amdbot.history.schema import RunKind
from amdbot.history.store import History
from amdbot.model import TestId


@contextmanager
def health_of(history: History) -> Iterator["Health"]:
    """All answers within the block are of one moment, whoever records or prunes meanwhile."""
    with history.db.transaction():
        yield Health(history)


class Health:
    def __init__(self, history: History) -> None:
        self.history = history
        self._db = history.db

    @cached_property
    def newest_run(self) -> datetime | None:
        at = series.newest_run(self._db)
        return moment(at) if at else None

    @cached_property
    def stale_days(self) -> int | None:
        """The age of the newest recorded run on main, when it is too old to speak for today."""
        at = series.newest_run(self._db, [RunKind.MAIN])
        return series.days_stale(at) if at else None

    @cached_property
    def breaks(self) -> list[Break]:
        return breaks.open_breaks(self._db, self.runners)

    @cached_property
    def unexplained(self) -> list[Unexplained]:
        return breaks.unexplained(self._db)

    @cached_property
    def runners(self) -> list[RunnerRecord]:
        return runners.runner_records(self._db)

    @property
    def sick_runners(self) -> list[RunnerRecord]:
        return [runner for runner in self.runners if runner.sick]

    @cached_property
    def workflows(self) -> dict[str, list[int]]:
        """Those that ran on main of late, each with the ids of its platforms."""
        return grid.workflows(self._db)

    @cached_property
    def figure_ids(self) -> list[int]:
        return figures.figure_ids(self._db)

    @cached_property
    def accuracy(self) -> accuracy.Accuracy:
        return accuracy.accuracy(self._db)

    @cached_property
    def known_issues(self) -> list[known.KnownLine]:
        return known.known_lines(self._db)

    def failures_of(self, runner: str, most: int = 3) -> list[RunnerFailure]:
        return runners.commonest_failures(self._db, runner, most)

    def flakes(self, most: int = 50, test: TestId | None = None) -> list[Flake]:
        return flakes.flakes(self._db, self.runners, most, test)

    def grid(self, workflow: str, platform_id: int | None = None) -> Grid:
        """Every platform with the tests that failed on it, or one platform with those that passed too."""
        platforms = [platform_id] if platform_id else self.workflows[workflow]
        return grid.grid(self._db, workflow, platforms, passing_tests=bool(platform_id))

    def figure(self, figure_id: int) -> Figure:
        return figures.figure(self._db, figure_id)

    def reported_prs(self) -> list[int]:
        """The one with the newest report first."""
        return [row["pr"] for row in self._db.rows("SELECT pr FROM reports ORDER BY at DESC, pr")]

    def report_line(self, pr: int) -> ReportLine:
        row = self._db.rows("SELECT pr, title, verdict, sha, at FROM reports WHERE pr = ?", [pr])[0]
        return ReportLine(**row)

    def search(self, question: search.Question, most: int) -> list[Entry]:
        return search.search(self._db, question, most)
