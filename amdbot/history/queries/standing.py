"""Whether one test or one cause is broken or flaky now, without judging all the others."""

from amdbot.history.database import END_OF_TIME, Database, Row
from amdbot.history.queries.breaks import breaks_of
from amdbot.history.queries.flakes import flakes
from amdbot.history.queries.runners import last_sick_times
from amdbot.history.queries.streaks import open_streaks
from amdbot.history.queries.values import Break, Flake, RunnerRecord
from amdbot.history.schema import RunKind
from amdbot.model import TestId

MOST_FLAKES = 5

# `;` is the character after `:`, so the range is of the names that start with `NAME::`.
_OF_TEST = """
    SELECT platform_id, tests.id FROM platforms CROSS JOIN tests ON platform_id = platforms.id
    AND tests.name IN (:test, :file)
    UNION ALL SELECT platform_id, tests.id FROM platforms CROSS JOIN tests ON platform_id = platforms.id
    AND tests.name BETWEEN :test || '::' AND :test || ':;'
"""
_OF_CAUSE = "SELECT DISTINCT platform_id, test_id FROM causes WHERE fingerprint = ? AND run_kind = ?"


def standing_of_test(db: Database, test: str, runners: list[RunnerRecord]) -> tuple[list[Break], list[Flake]]:
    """With those of its file and its cases, since a crash is filed under the file."""
    only = _among(db.rows(_OF_TEST, {"test": test, "file": TestId(test).file}))
    last_sick = last_sick_times(runners)
    streaks = list(open_streaks(db, last_sick, END_OF_TIME, only))
    return breaks_of(db, streaks, runners), flakes(db, last_sick, MOST_FLAKES, only)


def breaks_of_cause(db: Database, fingerprint: str, runners: list[RunnerRecord]) -> list[Break]:
    only = _among(db.rows(_OF_CAUSE, [fingerprint, RunKind.MAIN]))
    streaks = open_streaks(db, last_sick_times(runners), END_OF_TIME, only)
    return breaks_of(
        db, [each for each in streaks if each.failures[0]["fingerprint"] == fingerprint], runners
    )


def _among(series: list[Row]) -> str:
    """Each row has a platform's id and a test's, or none for a failure outside the tests."""
    platforms, tests = (", ".join({str(row[column] or 0) for row in series}) for column in (0, 1))
    return f"platform_id IN ({platforms}) AND coalesce(test_id, 0) IN ({tests})"
