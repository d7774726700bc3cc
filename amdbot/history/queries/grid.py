"""Tests by commit, on main."""

from collections import defaultdict
from typing import get_args

from amdbot.history.database import Database, Row
from amdbot.history.queries.series import current_platforms, window_start
from amdbot.history.queries.values import Cell, CellState, Grid, GridRow, PlatformGrid, TestedCommit
from amdbot.history.schema import RESULT_URL, RunKind
from amdbot.model import TestId

COMMITS = 30
FAILING_TESTS_PER_PLATFORM = 8
TESTS_PER_GRID = 150

_ORDER: tuple[CellState, ...] = get_args(CellState)
# A run whose commit is not known has a column of its own.
_COLUMN = "coalesce(nullif(sha, ''), 'run ' || runs.id) AS col"
_PLATFORM_RUNS = f"""
    SELECT {_COLUMN}, platform_runs.state, platform_runs.lists_tests, jobs.result, jobs.url, EXISTS (
        SELECT 1 FROM jobs AS any
        WHERE any.run_id = platform_runs.run_id AND any.platform_id = platform_runs.platform_id
        AND any.result = 'failed'
    ) AS was_red, headline AS cause, iif(test_id IS NULL, fingerprint, NULL) AS fingerprint
    FROM platform_runs JOIN runs ON runs.id = platform_runs.run_id JOIN jobs ON jobs.id = platform_runs.job_id
    LEFT JOIN causes ON causes.rowid = (
        SELECT rowid FROM causes WHERE job_id = jobs.id ORDER BY test_id LIMIT 1
    )
    WHERE platform_runs.platform_id = :platform AND platform_runs.run_kind = :main
    AND platform_runs.at >= :since
"""
_FAILING = """
    SELECT id, name FROM tests JOIN (
        SELECT test_id, max(at) AS last, count(*) AS times FROM causes
        WHERE run_kind = :main AND platform_id = :platform AND at >= :since GROUP BY test_id
    ) ON id = test_id ORDER BY last DESC, times DESC, name
"""
_OTHERS = """
    SELECT id, name FROM tests WHERE platform_id = :platform AND EXISTS (
        SELECT 1 FROM results WHERE test_id = tests.id AND run_kind = :main AND at >= :since
    ) ORDER BY instr(name, '::') > 0, name
"""
_RESULTS = f"""
    SELECT {_COLUMN}, outcome, retried, flaked, headline AS cause, fingerprint, {RESULT_URL} AS url
    FROM results JOIN jobs ON jobs.id = results.job_id JOIN runs ON runs.id = run_id
    LEFT JOIN causes ON causes.job_id = results.job_id AND causes.test_id = results.test_id
    WHERE results.test_id = :test AND results.run_kind = :main AND results.at >= :since
"""
_PLACES = """
    SELECT workflow, platforms.id, platforms.name AS platform, tests.id AS test_id
    FROM platforms CROSS JOIN tests ON platform_id = platforms.id AND tests.name = :test
    WHERE EXISTS (SELECT 1 FROM platform_runs WHERE platform_id = platforms.id AND run_kind = :main)
    ORDER BY workflow, platforms.name
"""


def workflows(db: Database) -> dict[str, list[int]]:
    """Those that run on main, the busiest of late first, each with the ids of its platforms."""
    query = """SELECT workflow, id, (
            SELECT count(*) FROM platform_runs WHERE platform_id = id AND run_kind = ? AND at >= ?
        ) AS platform_runs FROM platforms ORDER BY workflow, name"""
    current, found = current_platforms(db), defaultdict(list)
    for platform in db.rows(query, [RunKind.MAIN, window_start(db)]):
        if platform["id"] in current:
            found[platform["workflow"]].append(platform)
    busiest = sorted(found, key=lambda name: -sum(platform["platform_runs"] for platform in found[name]))
    return {name: [platform["id"] for platform in found[name]] for name in busiest}


def grid(db: Database, workflow: str, platform_ids: list[int], *, passing_tests: bool) -> Grid:
    commits, platforms, room = _commits(db, workflow), [], TESTS_PER_GRID
    for platform in platform_ids:
        most = room if passing_tests else min(room, FAILING_TESTS_PER_PLATFORM)
        platforms.append(_Platform(db, platform, commits).grid(passing_tests, most))
        room -= len(platforms[-1].rows) - 1
    platforms.sort(key=lambda platform: _newest_state(platform) != "failed")
    return Grid(workflow=workflow, columns=[TestedCommit(**c) for c in commits], platforms=platforms)


def grids_of_test(db: Database, test: str) -> list[Grid]:
    """One for each workflow that ran it on main of late. Each platform has the test's row alone."""
    places = defaultdict(list)
    for place in db.rows(_PLACES, {"test": test, "main": RunKind.MAIN}):
        places[place["workflow"]].append(place)
    grids = []
    for workflow, some in places.items():
        commits = _commits(db, workflow)
        rows = [(p, _Platform(db, p["id"], commits).test_row(p["test_id"], test)) for p in some]
        shown = [PlatformGrid(**place, rows=[row], more=0) for place, row in rows if any(row.cells)]
        grids.append(Grid(workflow=workflow, columns=[TestedCommit(**c) for c in commits], platforms=shown))
    return [each for each in grids if each.platforms]


def _commits(db: Database, workflow: str) -> list[Row]:
    query = f"""SELECT {_COLUMN}, sha, title, url, external_id AS run_id, min(at) AS at FROM runs
        WHERE run_kind = ? AND workflow = ? GROUP BY 1 ORDER BY at DESC LIMIT ?"""
    return db.rows(query, [RunKind.MAIN, workflow, COMMITS])


def _newest_state(platform: PlatformGrid) -> CellState | None:
    return next((cell.state for cell in platform.rows[0].cells if cell and cell.state != "no_result"), None)


class _Platform:
    def __init__(self, db: Database, platform_id: int, commits: list[Row]) -> None:
        self._db, self._id, self._columns = db, platform_id, [commit["col"] for commit in commits]
        self._key = {"platform": platform_id, "main": RunKind.MAIN, "since": commits[-1]["at"]}
        self._runs = db.rows(_PLATFORM_RUNS, self._key)

    def grid(self, passing_tests: bool, most: int) -> PlatformGrid:
        tests = {test["id"]: test["name"] for test in self._db.rows(_FAILING, self._key)}
        if passing_tests:
            tests |= {test["id"]: test["name"] for test in self._db.rows(_OTHERS, self._key)}
        rows = [_row(None, self._columns, [(_platform_state(run), run) for run in self._runs], {})]
        rows += [self.test_row(test_id, name) for test_id, name in list(tests.items())[:most]]
        name = self._db.value("SELECT name FROM platforms WHERE id = ?", [self._id])
        return PlatformGrid(id=self._id, platform=name, rows=rows, more=max(len(tests) - most, 0))

    def test_row(self, test_id: int, name: str) -> GridRow:
        # Where every shard passed and no log lists the tests, they passed with it.
        implied = {r["col"]: r["url"] for r in self._runs if r["state"] == "passed" and not r["lists_tests"]}
        results = [(_result_state(result), result) for result in self._results(test_id)]
        return _row(name, self._columns, results, implied | self._file_passes(TestId(name)))

    def _results(self, test_id: int) -> list[Row]:
        return self._db.rows(_RESULTS, self._key | {"test": test_id})

    def _file_passes(self, test: TestId) -> dict[str, str | None]:
        """Many logs name a case only when it fails, and else just its file."""
        query = "SELECT id FROM tests WHERE platform_id = ? AND name = ?"
        file_id = test.case and self._db.value(query, [self._id, test.file])
        results = self._results(file_id) if file_id else []
        return {result["col"]: result["url"] for result in results if result["outcome"] == "passed"}


def _platform_state(platform_run: Row) -> CellState:
    if platform_run["state"] == "passed":
        return "flaked" if platform_run["was_red"] else "passed"
    return "failed" if platform_run["result"] == "failed" else "no_result"


def _result_state(result: Row) -> CellState:
    if result["outcome"] == "failed":
        return "flaked" if result["flaked"] else "failed"
    if result["outcome"] == "passed":
        return "flaked" if result["retried"] else "passed"
    return "no_result" if result["outcome"] == "not_reached" else "skipped"


def _row(
    test: str | None, columns: list[str], results: list[tuple[CellState, Row]], implied: dict[str, str | None]
) -> GridRow:
    by_column: dict[str, dict[CellState, Row]] = defaultdict(dict)
    for state, result in results:
        by_column[result["col"]][state] = result
    cells = {column: Cell(state="passed", url=url) for column, url in implied.items()}
    cells |= {column: _cell(states) for column, states in by_column.items()}
    return GridRow(test=test, cells=[cells.get(column) for column in columns])


def _cell(states: dict[CellState, Row]) -> Cell:
    worst = min(states, key=_ORDER.index)
    both, row = worst == "failed" and ("passed" in states or "flaked" in states), states[worst]
    state = "flaked" if both else worst
    return Cell(state=state, url=row["url"], cause=row["cause"], fingerprint=row["fingerprint"])
