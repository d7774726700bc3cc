"""Tests that fail and pass on the same code, and the runner time that this costs."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from amdbot.history.database import Database, Row, moment
from amdbot.history.queries.series import BRIEF, Series, platform_names, seen, window_start
from amdbot.history.queries.values import Flake, RunnerRecord
from amdbot.history.schema import RunKind
from amdbot.model import TestId

LEAST_FLIPS = 2
"""A single flip looks just like a break that was mended at once."""

# The job's time is shared among its failures, so that none is counted twice.
_FAILURE = """
    causes.at, run_kind, causes.platform_id, test_id, job_id, fingerprint, headline, runner,
    coalesce(causes.url, jobs.url) AS url,
    coalesce(max(completed_at - started_at, 0), 0) * 1.0
        / (SELECT count(*) FROM causes AS others WHERE others.job_id = jobs.id) AS seconds
    FROM causes JOIN jobs ON jobs.id = job_id
"""
_RERUN = f"SELECT {_FAILURE} WHERE flaked AND causes.at >= :since AND {{only}}"
_FLIPPED = f"SELECT {_FAILURE} WHERE causes.rowid = ?"
_RETRIED = """
    SELECT results.at, run_kind, platform_id, test_id, job_id, NULL AS fingerprint, NULL AS url, runner,
        coalesce(seconds, 0) AS seconds
    FROM results INDEXED BY results_retried JOIN jobs ON jobs.id = job_id
    WHERE retried AND outcome = 'passed' AND results.at >= :since AND {only}
"""
_FAILED_OFTEN = f"""
    SELECT platform_id, test_id, (SELECT name FROM tests WHERE id = test_id) AS test FROM causes
    WHERE run_kind = :main AND at >= :since AND NOT flaked AND {{only}}
    GROUP BY 1, 2 HAVING count(*) >= {LEAST_FLIPS}
"""
# With its file and its cases. `;` follows `:`, so the range is of the names that start with `NAME::`.
_OF_TEST = """+test_id IN (
    SELECT id FROM tests WHERE name IN (:test, :file) OR name BETWEEN :test || '::' AND :test || ':;'
)"""


class _Incident(NamedTuple):
    kind: Literal["rerun", "retry", "flip"]
    row: Row


def flakes(db: Database, runners: list[RunnerRecord], most: int, test: TestId | None = None) -> list[Flake]:
    """The costliest first, of all tests or of one. What failed on a runner while it was sick is left out."""
    since, by_name = window_start(db), {runner.name: runner for runner in runners}
    by_test = defaultdict(list)
    for incident in _incidents(db, since, test):
        runner = by_name.get(incident.row["runner"])
        if not (runner and runner.was_sick(moment(incident.row["at"]))):
            by_test[incident.row["platform_id"], incident.row["test_id"]].append(incident)
    worst = heapq.nlargest(most, by_test.values(), key=lambda found: (_hours(found), len(found)))
    names = platform_names(db)
    runs = {
        platform: _runs(db, platform, since) for platform in {found[0].row["platform_id"] for found in worst}
    }
    return [_flake(db, found, names, runs) for found in worst]


def has_flaked(series: Series, fingerprint: str) -> bool:
    since = window_start(series.db)
    query = """SELECT 1 FROM causes INDEXED BY causes_by_fingerprint
        WHERE fingerprint = :fingerprint AND platform_id = :platform AND test_id IS :test
        AND flaked AND at >= :since"""
    on_rerun = series.db.row(query, series.key | {"fingerprint": fingerprint, "since": since})
    return bool(on_rerun) or any(flip["fingerprint"] == fingerprint for flip in _flips(series, since))


def _incidents(db: Database, since: int, test: TestId | None) -> Iterator[_Incident]:
    asked = {"since": since, "main": RunKind.MAIN, "test": test, "file": test and test.file}

    def rows(query: str) -> list[Row]:
        return db.rows(query.format(only=_OF_TEST if test else "1"), asked)

    yield from (_Incident("rerun", row) for row in rows(_RERUN))
    yield from (_Incident("retry", row) for row in rows(_RETRIED))
    for failing in rows(_FAILED_OFTEN):
        for flip in _flips(Series(db, *failing), since):
            yield _Incident("flip", db.rows(_FLIPPED, [flip["rowid"]])[0])


def _flips(series: Series, since: int) -> list[Row]:
    """The failures in brief streaks of red between two greens, where one fingerprint has several streaks."""
    streaks = list(_brief_streaks(series, since))
    if len(streaks) >= LEAST_FLIPS and not _follows_green(series, streaks[0][0]["at"]):
        del streaks[0]
    times = Counter(
        fingerprint for streak in streaks for fingerprint in {row["fingerprint"] for row in streak}
    )
    return [row for streak in streaks for row in streak if times[row["fingerprint"]] >= LEAST_FLIPS]


def _brief_streaks(series: Series, since: int) -> Iterator[list[Row]]:
    while first := series.causes("at", since, "AND NOT flaked ORDER BY at LIMIT 1"):
        if (green := series.next_green(first[0]["at"])) is None:
            return
        streak = series.causes("rowid, at, fingerprint", since, "AND NOT flaked AND at <= :end", end=green.at)
        if len({failure["at"] for failure in streak}) <= BRIEF:
            yield streak
        since = green.at + 1


def _follows_green(series: Series, at: int) -> bool:
    """False for the tail of a longer break that began before the window, or before history does."""
    green = series.last_green(at)
    return green is not None and series.causes("min(at)", green.at + 1)[0][0] == at


def _hours(incidents: list[_Incident]) -> float:
    return float(sum(incident.row["seconds"] for incident in incidents)) / 3600


def _runs(db: Database, platform_id: int, since: int) -> int:
    query = "SELECT count(*) FROM platform_runs WHERE platform_id = ? AND run_kind = ? AND at >= ?"
    return sum(db.value(query, [platform_id, run_kind, since]) for run_kind in RunKind)


def _flake(
    db: Database, incidents: list[_Incident], names: dict[int, dict[str, str]], runs: dict[int, int]
) -> Flake:
    rows = sorted((incident.row for incident in incidents), key=lambda row: row["at"], reverse=True)
    kinds, last = Counter(incident.kind for incident in incidents), rows[0]
    # Of errors that are as common, the newest comes first.
    errors = Counter(row["fingerprint"] for row in rows if row["fingerprint"])
    fingerprint, times = errors.most_common(1)[0] if errors else (None, 0)
    error = next((row for row in rows if fingerprint and row["fingerprint"] == fingerprint), None)
    return Flake(
        **names[last["platform_id"]],
        test=db.value("SELECT name FROM tests WHERE id = ?", [last["test_id"]]),
        hours=_hours(incidents),
        reruns=kinds["rerun"],
        retries=kinds["retry"],
        flips=kinds["flip"],
        runs=runs[last["platform_id"]],
        platform_id=last["platform_id"],
        on_main=sum(row["run_kind"] == RunKind.MAIN for row in rows),
        fingerprint=fingerprint,
        headline=error["headline"] if error else None,
        error_url=error["url"] if error else None,
        error_count=times,
        last=seen(db, last["job_id"], last["url"]),
    )
