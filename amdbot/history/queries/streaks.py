"""The errors that each test on main has had since it last passed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from amdbot.history.database import Database, Row
from amdbot.history.queries.series import BRIEF, Green, Series, current_platforms
from amdbot.history.schema import RunKind
from amdbot.model.classes import Trait, classes_with

GONE_AFTER = 3
"""A test that is missing from this many whole runs was disabled or removed, and breaks nothing."""

# Most failures are long over, and a later result of the test says so cheaply.
_LAST_FAILURES = """
    SELECT platform_id, test_id, (SELECT name FROM tests WHERE id = test_id) AS test, last FROM (
        SELECT platform_id, test_id, max(at) AS last FROM causes WHERE run_kind = :main AND at <= :until
        GROUP BY 1, 2
    ) AS failing WHERE last >= :since AND NOT EXISTS (
        SELECT 1 FROM results WHERE test_id = failing.test_id AND run_kind = :main
        AND at > last AND at <= :until AND outcome IN ('passed', 'failed')
    )
"""
_FAILURE = "rowid, at, fingerprint, class, (SELECT runner FROM jobs WHERE id = job_id) AS runner"
_PLATFORM_RUNS_WITHOUT = """
    SELECT count(*) FROM (
        SELECT 1 FROM platform_runs WHERE platform_id = :platform AND run_kind = :main
        AND at > :last AND at <= :until AND state IN ('passed', 'failed_tests') AND NOT EXISTS (
            SELECT 1 FROM results WHERE test_id = :test AND run_kind = :main AND at = platform_runs.at
            AND outcome = 'not_reached'
        ) LIMIT :most
    )
"""


@dataclass(frozen=True)
class Streak:
    """The failures of a series with one fingerprint, the oldest first, with no pass between them."""

    series: Series
    green: Green | None
    failures: list[Row]
    hidden_by: Row | None = None
    """The series' last failure, if that is another."""

    @cached_property
    def first(self) -> Row:
        return _whole(self.series, self.failures[0])

    @cached_property
    def last(self) -> Row:
        return _whole(self.series, self.failures[-1])

    @property
    def key(self) -> str:
        return break_key(self.last)


def break_key(cause: Row) -> str:
    return str(cause["fingerprint"]) + ("" if cause["specific"] else f"-{cause['platform_id']}")


def open_streaks(db: Database, last_sick: dict[str, float], until: int) -> Iterator[Streak]:
    """As they stood at that time."""
    starts = current_platforms(db, until)
    window = {"main": RunKind.MAIN, "since": min(starts.values(), default=0), "until": until}
    for row in db.rows(_LAST_FAILURES, window):
        last, start = row["last"], starts.get(row["platform_id"])
        if start is None or last < start:
            continue
        series = Series(db, row["platform_id"], row["test_id"], row["test"], until)
        if series.next_green(last):
            continue
        if db.value(_PLATFORM_RUNS_WITHOUT, series.key | {"last": last, "most": GONE_AFTER}) < GONE_AFTER:
            yield from (each for each in streaks_up_to(series, last, last_sick) if not _is_replaced(each))


def streaks_up_to(series: Series, last: int, last_sick: dict[str, float]) -> Iterator[Streak]:
    """Since the last pass before that time. A machine's fault on a runner that was sick then is left out."""
    green = series.last_green(last)
    rows = series.causes(_FAILURE, green.at + 1 if green else 0, "AND at <= :last ORDER BY at", last=last)
    failures = [row for row in rows if row["at"] > last_sick.get(row["runner"], 0) or not _is_of_machine(row)]
    by_fingerprint = defaultdict(list)
    for failure in failures:
        by_fingerprint[failure["fingerprint"]].append(failure)
    for own in by_fingerprint.values():
        hidden_by = _whole(series, failures[-1]) if failures[-1]["at"] > own[-1]["at"] else None
        yield Streak(series, green or _platform_green(series, own[0]["at"]), own, hidden_by)


def _whole(series: Series, failure: Row) -> Row:
    """With its texts, which are slow to read for every run of a long break."""
    return series.db.rows("SELECT * FROM causes WHERE rowid = ?", [failure["rowid"]])[0]


def _is_replaced(streak: Streak) -> bool:
    """Other errors have stood in its place for as long as it did, or for more than a brief while.

    A machine's failure kept the test from running, so it replaces nothing, and anything replaces it.
    """
    if streak.hidden_by is None or _is_of_machine(streak.last):
        return streak.hidden_by is not None
    later = streak.series.causes("at, class", streak.last["at"] + 1)
    runs_without = len({row["at"] for row in later if not _is_of_machine(row)})
    return runs_without >= min(len({row["at"] for row in streak.failures}), BRIEF + 1)


def _is_of_machine(failure: Row) -> bool:
    return failure["class"] in classes_with(Trait.MACHINE)


def _platform_green(series: Series, before: int) -> Green | None:
    """For a test that has never passed: the last run that passed without it."""
    query = """SELECT at, job_id FROM platform_runs
        WHERE platform_id = :platform AND run_kind = :main AND at < :before
        AND state IN ('passed', 'failed_tests') AND NOT EXISTS (
            SELECT 1 FROM results
            WHERE test_id IN (:test, :file) AND run_kind = :main AND at = platform_runs.at
        ) AND (state = 'passed' OR lists_tests) ORDER BY at DESC LIMIT 1"""
    row = series.db.row(query, series.key | {"before": before})
    return Green(*row) if row else None
