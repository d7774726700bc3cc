"""Which of main's runs a digest speaks of, and which runs and jobs are missing from them."""

import time
from collections import Counter, defaultdict
from datetime import datetime
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from amdbot.history.database import DAY, END_OF_TIME, Database, moment
from amdbot.history.queries.series import WINDOW_DAYS, newest_run
from amdbot.history.schema import LOCAL, RunKind
from amdbot.history.workflows import deleted_workflows
from amdbot.model import Value

HOUR = 3600
SLACK = 4 * HOUR
"""By how much a night's run may start early or late."""
OVERDUE = DAY + 2 * HOUR

# A rerun, or a job that waited for days, does not make an old run recent.
_RUNS = f"""
    SELECT id, workflow, at, event IN ('schedule', '{LOCAL}') AS is_scheduled, max(at, coalesce((
        SELECT max(completed_at) FROM jobs WHERE run_id = runs.id AND completed_at < runs.at + 2 * {DAY}
        AND (jobs.attempt = 1 OR event = '{LOCAL}')
    ), 0)) AS ended
    FROM runs WHERE run_kind = ? AND at BETWEEN ? AND ? ORDER BY at
"""
_PLATFORMS = """SELECT platforms.name, platform_runs.state, result
    FROM platform_runs INDEXED BY platform_runs_by_run
    JOIN platforms ON platforms.id = platform_runs.platform_id JOIN jobs ON jobs.id = job_id
    WHERE platform_runs.run_id = ? ORDER BY platforms.name"""


class _Run(NamedTuple):
    id: int
    workflow: str
    at: int
    is_scheduled: bool
    ended: int


class WorkflowRuns(Value):
    """What one workflow did in the period. It counts each platform's last run, with its shards as one."""

    workflow: str
    runs: int
    """0 for a scheduled workflow that was due."""
    before: datetime | None
    """Its last run before the period."""
    follows_gap: bool
    """It is scheduled, and at least one run is missing between that one and the period's first."""
    failed: int
    passed: int
    no_result: int
    missing_jobs: list[str]
    """Those of its last scheduled run before the period that have not run in it."""


class Period:
    """With no `since`, the runs that ended within a day of the last one, and only one night of a nightly."""

    def __init__(self, db: Database, since: int | None, until: int | None) -> None:
        self._db, self.until = db, until or END_OF_TIME
        newest = newest_run(db, [RunKind.MAIN], self.until) or 0
        rows = db.rows(_RUNS, [RunKind.MAIN, min(since or newest, newest) - WINDOW_DAYS * DAY, self.until])
        runs = list(map(_Run._make, rows))
        self.last_end = max((run.ended for run in runs), default=None)
        self._now = min(time.time(), self.until) if since else self.last_end or 0
        self._before: dict[str, list[_Run]] = defaultdict(list)
        self._within: dict[str, list[_Run]] = {}
        for run in runs:
            self._before[run.workflow].append(run)
        for workflow, own in self._before.items():
            within = [run for run in own if run.at >= since] if since else _of_last_day(own, self._now)
            start = own.index(within[0]) if within else len(own)
            self._before[workflow], self._within[workflow] = own[:start], own[start:]
        self.since = since or min((own[0].at for own in self._within.values() if own), default=None)

    @property
    def is_overdue(self) -> bool:
        return self.last_end is not None and min(time.time(), self.until) - self.last_end > OVERDUE

    def start_of(self, workflow: str) -> int | None:
        """The time of its first run in the period."""
        return next((run.at for run in self._within.get(workflow, [])), None)

    def workflows(self) -> list[WorkflowRuns]:
        deleted = deleted_workflows(self._db, self.until)
        current = sorted(name for name, runs in self._within.items() if runs or name not in deleted)
        return [found for workflow in current if (found := self._workflow(workflow))]

    def _workflow(self, workflow: str) -> WorkflowRuns | None:
        before, within = self._before[workflow], self._within[workflow]
        scheduled = [run for run in before if run.is_scheduled]
        gaps = [later.at - run.at for run, later in pairwise(scheduled)]
        usual = max(median(gaps or [DAY]), DAY)
        if not within and not (scheduled and self._now - scheduled[-1].at >= usual - SLACK):
            return None
        nights = [run for run in within if run.is_scheduled]
        states = {name: state for run in within for name, state in self._platforms(run).items()}
        expected = self._platforms(scheduled[-1]) if scheduled and nights else {}
        counts = Counter(states.values())
        return WorkflowRuns(
            workflow=workflow,
            runs=len(within),
            before=moment(before[-1].at) if before else None,
            follows_gap=bool(scheduled and nights and nights[0].at - scheduled[-1].at >= 2 * usual - SLACK),
            failed=counts["failed"],
            passed=counts["passed"],
            no_result=counts[None],
            missing_jobs=[name for name in expected if name not in states],
        )

    def _platforms(self, run: _Run) -> dict[str, str | None]:
        """Each with its result. A shard that passed does not speak for one that gave none."""
        rows = self._db.rows(_PLATFORMS, [run.id])
        return {
            name: None if (state, result) == ("partial", "passed") else result for name, state, result in rows
        }


def _of_last_day(runs: list[_Run], end: float) -> list[_Run]:
    recent = [run for run in runs if run.ended > end - DAY]
    nights = [run for run in recent if run.is_scheduled]
    last_night = [run.at for run, later in pairwise(nights) if later.at - run.at >= DAY - SLACK]
    return [run for run in recent if not (run.is_scheduled and run.at <= max(last_night, default=0))]
