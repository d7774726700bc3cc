"""What became of main's breaks in a period: new, still failing, fixed, or not seen and not passed."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from pydantic import Field

from amdbot.history import recording
from amdbot.history.bisections import read_bisection
from amdbot.history.database import Database, Row, moment
from amdbot.history.queries import breaks
from amdbot.history.queries.period import Period, WorkflowRuns
from amdbot.history.queries.runners import last_sick_times, runner_records
from amdbot.history.queries.series import Green, Series, platform_names, seen
from amdbot.history.queries.streaks import Streak, break_key, open_streaks, streaks_up_to
from amdbot.history.queries.values import Break, RunnerRecord, Seen, Unexplained
from amdbot.history.schema import RunKind
from amdbot.model import Value

NoPass = Literal[
    "other_error", "not_reached", "skipped", "quiet_log", "no_result", "test_absent", "job_absent", "no_run"
]  # fmt: skip

_FAILED_IN_PERIOD = """
    SELECT platform_id, test_id, (SELECT name FROM tests WHERE id = test_id) AS test, max(at) AS last
    FROM causes INDEXED BY causes_by_test WHERE run_kind = ? AND platform_id = ? AND at BETWEEN ? AND ?
    AND NOT flaked GROUP BY test_id, fingerprint
"""
_LAST_RUN = """
    SELECT platform_runs.at, platform_runs.state, jobs.state AS job_state, (
        SELECT outcome FROM results WHERE test_id IN (:test, :file) AND run_kind = :main
        AND at = platform_runs.at ORDER BY test_id != :test
    ) AS outcome
    FROM platform_runs JOIN jobs ON jobs.id = job_id
    WHERE platform_runs.platform_id = :platform AND run_kind = :main
    AND platform_runs.at > :last AND platform_runs.at <= :until ORDER BY platform_runs.at DESC LIMIT 1
"""
_JOB_PASS = """SELECT at, job_id FROM platform_runs WHERE platform_id = :platform AND run_kind = :main
    AND at >= :green AND at <= :until AND state = 'passed' ORDER BY at LIMIT 1"""
_BEFORE_THE_ERROR = re.compile(r"^.*[\s.](?=\w+(?:Error|Exception): \S)|^(?:\[[^\]]*\d[^\]]*\]:? *)+")
"""The exceptions that wrap the last one, or what a logger puts first, such as `[02:00:07 TP1]`."""
_NUMBER = re.compile(r"\b0x[0-9a-f]+|\b(?=[A-Za-z]*\d)[A-Za-z\d]{16,}\b|\d+")


def error_words(headline: str) -> str:
    """What a reader would call the same error, though its fingerprint may differ by where it was raised."""
    return _NUMBER.sub("#", _BEFORE_THE_ERROR.sub("", headline, count=1))


class Item(Break):
    passed: Seen | None = None
    """Of a fixed one: the pass that came last among its tests' first."""
    no_pass: NoPass | None = None
    """Of an unconfirmed one: why the period has neither its failure nor a pass."""
    was_failing: bool = False
    """Of a new one: each of its tests was already failing, of another error."""
    spread_to: list[str] = Field(default_factory=list)
    """The platforms that an older one has reached in the period."""
    passes_in: list[str] = Field(default_factory=list)
    """The platforms where it has passed in the period, though it is not fixed everywhere."""
    log: str | None = None
    """`path:line` of its last failure, if that is a local log's."""
    owners: dict[str, list[str]] = Field(default_factory=dict)
    """By the sha of a leading suspect."""
    test_owners: list[str] = Field(default_factory=list)


class Digest(Value):
    since: datetime | None
    last_run: datetime | None
    """When the last run on main ended. None if there is none."""
    overdue: bool
    """That was over a day ago."""
    workflows: list[WorkflowRuns]
    new: list[Item]
    still_failing: list[Item]
    fixed: list[Item]
    unconfirmed: list[Item]
    """Those that neither failed nor passed in the period, the last to fail first."""
    unexplained: list[Unexplained]
    sick_runners: list[RunnerRecord]


def digest(db: Database, since: int | None, until: int | None) -> Digest:
    period = Period(db, since, until)
    changes = _Changes(db, period)
    items: dict[str, list[Item]] = {"new": [], "still_failing": [], "fixed": [], "unconfirmed": []}
    for kind, item in changes.items():
        items[kind].append(item)
    items["unconfirmed"].sort(key=lambda item: item.last.at, reverse=True)
    return Digest(
        since=moment(period.since) if period.since else None,
        last_run=moment(period.last_end) if period.last_end else None,
        overdue=period.is_overdue,
        workflows=period.workflows(),
        **items,
        unexplained=breaks.unexplained(db, period.until),
        sick_runners=[runner for runner in changes.runners if runner.sick],
    )


class _Changes:
    def __init__(self, db: Database, period: Period) -> None:
        self._db, self._until, self._names = db, period.until, platform_names(db)
        self.runners = runner_records(db, period.until)
        self._last_sick = last_sick_times(self.runners)
        starts = {id_: period.start_of(names["workflow"]) for id_, names in self._names.items()}
        self._starts = {id_: start for id_, start in starts.items() if start}
        self._open = list(open_streaks(db, self._last_sick, period.until))
        self._failing = {_said(streak) for streak in self._open if self._is_within(streak, streak.last["at"])}

    def items(self) -> Iterator[tuple[str, Item]]:
        still_open, ended = _by_key(self._open), _by_key(list(self._ended()))
        for found in breaks.breaks_of(self._db, self._open, self.runners):
            streaks, over = still_open[found.key], ended.pop(found.key, [])
            if not all(map(self._is_restated, streaks)):
                yield self._of_open(found, streaks, over)
        for streaks in ended.values():
            lacking = [streak for streak in streaks if not self._pass(streak)]
            [found] = breaks.breaks_of(self._db, lacking or streaks, self.runners)
            if not lacking:
                last = max(filter(None, map(self._pass, streaks)))
                yield "fixed", self._item(found, passed=seen(self._db, last.job_id), held=[])
            elif not all(self._is_within(s, s.first["at"]) or self._is_restated(s) for s in lacking):
                no_pass, passes_in = self._no_pass(lacking), self._passes_in(streaks, lacking)
                yield "unconfirmed", self._item(found, no_pass=no_pass, passes_in=passes_in)

    def _of_open(self, found: Break, streaks: list[Streak], ended: list[Streak]) -> tuple[str, Item]:
        earlier = [(streak, self._earlier(streak)) for streak in streaks]
        young, old = [s for s, rows in earlier if not rows], [s for s, rows in earlier if rows]
        passes_in = self._passes_in(ended, streaks)
        if not old:
            return "new", self._item(
                found, was_failing=all(_failures_before(s, s.first["at"]) for s in young)
            )
        if any(self._is_within(streak, streak.last["at"]) for streak in streaks):
            spread_to = sorted(self._platforms(young) - self._platforms(old))
            found = self._from_first(found, [row for _, rows in earlier for row in rows], streaks)
            return "still_failing", self._item(found, spread_to=spread_to, passes_in=passes_in)
        return "unconfirmed", self._item(found, no_pass=self._no_pass(streaks), passes_in=passes_in)

    def _earlier(self, streak: Streak) -> list[Row]:
        """From before the period: its first failure, and earlier ones of its test in the same words."""
        first, words = streak.first, error_words(streak.last["headline"])
        is_young = self._is_within(streak, first["at"])
        rows = _failures_before(streak, self._starts[streak.series.platform_id] if is_young else first["at"])
        return [row for row in rows if error_words(row["headline"]) == words] + ([] if is_young else [first])

    def _from_first(self, found: Break, earlier: list[Row], streaks: list[Streak]) -> Break:
        """It dates from when its words first showed, and has the suspects of that range."""
        first = min(earlier, key=lambda row: row["at"])
        if moment(first["at"]) >= found.first.at:
            return found
        runs = {row["at"] for rows in [earlier, *(streak.failures for streak in streaks)] for row in rows}
        green = max((s.green for s in streaks if s.green and s.green.at < first["at"]), default=None)
        key, red = break_key(first), seen(self._db, first["job_id"], first["url"])
        last_green = seen(self._db, green.job_id) if green else None
        return found.model_copy(
            update={
                "first": red,
                "last_green": last_green,
                "runs": len(runs),
                "ranking": breaks.stored_ranking(self._db, key, last_green, red),
                "bisection": last_green and read_bisection(self._db, key, last_green.sha, red.sha),
            }
        )

    def _is_restated(self, streak: Streak) -> bool:
        """In the period its test failed in the same words, but with another fingerprint."""
        return not self._is_within(streak, streak.last["at"]) and _said(streak) in self._failing

    def _ended(self) -> Iterator[Streak]:
        """Those that were open at the period's start or began in it, and are not open at its end."""
        last_failures = [
            (*row,)
            for platform, start in self._starts.items()
            for row in self._db.rows(_FAILED_IN_PERIOD, [RunKind.MAIN, platform, start, self._until])
        ]
        last_failures += [
            (streak.series.platform_id, streak.series.test_id, streak.series.test, streak.last["at"])
            for start in set(self._starts.values())
            for streak in open_streaks(self._db, self._last_sick, start - 1)
            if self._starts.get(streak.series.platform_id) == start
        ]
        known = set(map(_identity, self._open))
        for platform, test_id, test, last in sorted(last_failures, key=lambda each: -each[-1]):
            series = Series(self._db, platform, test_id, test, self._until)
            for streak in streaks_up_to(series, last, self._last_sick):
                if streak.last["at"] == last and _identity(streak) not in known:
                    known.add(_identity(streak))
                    yield streak

    def _pass(self, streak: Streak) -> Green | None:
        """A job that got as far as failing in its tests has ended a break, but has not passed."""
        series = streak.series
        if (green := series.next_green(streak.last["at"])) is None or series.test:
            return green
        row = self._db.row(_JOB_PASS, series.key | {"green": green.at})
        return Green(*row) if row else None

    def _no_pass(self, streaks: list[Streak]) -> NoPass:
        """Of the one that failed last."""
        streak = max(streaks, key=lambda streak: streak.last["at"])
        if streak.series.platform_id not in self._starts:
            return "no_run"
        run = self._db.row(_LAST_RUN, streak.series.key | {"last": streak.last["at"]})
        if run is None or not self._is_within(streak, run["at"]):
            return "job_absent"
        if run["outcome"] == "not_reached" or (
            streak.series.test and run["state"] == "failed_outside_tests" and not run["outcome"]
        ):
            return "not_reached"
        if run["outcome"] in ("skipped", "disabled"):
            return "skipped"
        if run["state"] in ("partial", "failed_unexplained") and not run["outcome"]:
            return "quiet_log" if run["job_state"] == "unknown" else "no_result"
        return "test_absent" if streak.series.test and not run["outcome"] else "other_error"

    def _passes_in(self, ended: list[Streak], failing: list[Streak]) -> list[str]:
        return sorted(self._platforms(list(filter(self._pass, ended))) - self._platforms(failing))

    def _platforms(self, streaks: list[Streak]) -> set[str]:
        return {self._names[streak.series.platform_id]["platform"] for streak in streaks}

    def _is_within(self, streak: Streak, at: int) -> bool:
        return at >= self._starts.get(streak.series.platform_id, at + 1)

    def _item(self, found: Break, **more: object) -> Item:
        log = None
        if found.last.is_local:
            run, reading = recording.failed_job(self._db, found.last.job_id)
            line = next(f.headline.line for f in reading.failures if f.fingerprint == found.fingerprint)
            log = run.jobs[0].summary + (f":{line}" if line else "")
        return Item.model_validate(dict(found) | {"log": log} | more)


def _by_key(streaks: list[Streak]) -> dict[str, list[Streak]]:
    found = defaultdict(list)
    for streak in streaks:
        found[streak.key].append(streak)
    return found


def _identity(streak: Streak) -> tuple[object, ...]:
    return streak.series.platform_id, streak.series.test_id, streak.key


def _said(streak: Streak) -> tuple[object, ...]:
    return streak.series.platform_id, streak.series.test_id, error_words(streak.last["headline"])


def _failures_before(streak: Streak, end: int) -> list[Row]:
    """Of its test, with any error, since the last pass."""
    start = streak.green.at + 1 if streak.green else 0
    return streak.series.causes("*", start, "AND at < :end", end=end)
