"""The accuracy and speed figures that tests print on main."""

from amdbot.history.database import Database, Row
from amdbot.history.queries.series import window_start
from amdbot.history.queries.values import Figure, Point
from amdbot.history.schema import RunKind

POINTS = 60

_FAILED = """EXISTS (
    SELECT 1 FROM results WHERE (results.test_id, results.run_kind, results.at, results.job_id)
    = (figures.test_id, measurements.run_kind, measurements.at, measurements.job_id) AND outcome = 'failed'
)"""
_NEAREST_FIRST = f"""
    SELECT figures.id FROM figures CROSS JOIN measurements ON figure_id = figures.id AND run_kind = :main
    AND at = (SELECT max(at) FROM measurements WHERE figure_id = figures.id AND run_kind = :main)
    WHERE +at >= :since GROUP BY figures.id
    ORDER BY max({_FAILED}) DESC, min(abs((value - threshold) / threshold)) NULLS LAST, figures.id
"""
_NAMES = """
    SELECT workflow, platforms.name AS platform, tests.name AS test, figures.name
    FROM figures JOIN tests ON tests.id = test_id JOIN platforms ON platforms.id = platform_id
    WHERE figures.id = ?
"""
_POINTS = f"""
    SELECT value, threshold, {_FAILED} AS failed, sha, measurements.at, jobs.url
    FROM figures JOIN measurements ON figure_id = figures.id
    JOIN jobs ON jobs.id = job_id JOIN runs ON runs.id = run_id
    WHERE figures.id = ? AND measurements.run_kind = ? ORDER BY measurements.at DESC, job_id DESC LIMIT ?
"""


def figure_ids(db: Database) -> list[int]:
    """Those whose test fails now come first, then those nearest to their thresholds."""
    return [row["id"] for row in db.rows(_NEAREST_FIRST, {"main": RunKind.MAIN, "since": window_start(db)})]


def figures_of_test(db: Database, test: str) -> list[int]:
    query = """SELECT figures.id
        FROM platforms CROSS JOIN tests ON platform_id = platforms.id AND tests.name = ?
        JOIN figures ON test_id = tests.id
        WHERE EXISTS (SELECT 1 FROM measurements WHERE figure_id = figures.id AND run_kind = ?)
        ORDER BY figures.name, workflow, platforms.name"""
    return [row["id"] for row in db.rows(query, [test, RunKind.MAIN])]


def figure(db: Database, figure_id: int) -> Figure:
    rows = db.rows(_POINTS, [figure_id, RunKind.MAIN, POINTS])[::-1]
    return Figure(**db.rows(_NAMES, [figure_id])[0], points=_own_failures(_points(rows)))


def _points(rows: list[Row]) -> list[Point]:
    """Many tests print their threshold only when they miss it, so it holds until another is seen."""
    threshold = next((row["threshold"] for row in rows if row["threshold"] is not None), None)
    points = []
    for row in rows:
        threshold = threshold if row["threshold"] is None else row["threshold"]
        points.append(Point.model_validate(dict(row) | {"threshold": threshold}))
    return points


def _own_failures(points: list[Point]) -> list[Point]:
    """A test may fail of something else, while this figure stays on the side where the test passes."""

    def side(point: Point) -> bool | None:
        return None if point.threshold in (None, point.value) else point.value > (point.threshold or 0)

    good = {side(point) for point in points if not point.failed} - {None}
    return [p.model_copy(update={"failed": False}) if good == {side(p)} else p for p in points]
