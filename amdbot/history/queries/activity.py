"""All that is recorded of one test, cause, runner, platform or PR."""

from collections import defaultdict
from datetime import datetime
from typing import Any, Literal, NamedTuple

from amdbot.history.database import Database, unpack
from amdbot.history.queries.search import SUMMARY
from amdbot.history.schema import RunKind
from amdbot.model import Failure, LogReading, Value

MOST = 30
MOST_FAILURES = 10

Subject = Literal["test", "cause", "runner", "platform", "pr"]


class _Scope(NamedTuple):
    jobs: str
    """A query with one row for each job: `job_id`, `at`, `outcome`, and `link` as in `results`."""
    causes: str = "1"
    """Which of those jobs' causes count."""


_TEST_IDS = (
    "SELECT tests.id FROM platforms CROSS JOIN tests ON platform_id = platforms.id AND tests.name = :key"
)
_JOBS = """SELECT id AS job_id, at, coalesce(result, iif(state = 'cancelled', state, 'no_result')) AS outcome,
    NULL AS link FROM jobs WHERE """
_SCOPES: dict[Subject, _Scope] = {
    "test": _Scope(
        f"""SELECT job_id, at, iif(retried AND outcome = 'passed', 'retried', outcome) AS outcome, link
        FROM results WHERE test_id IN ({_TEST_IDS})""",
        f"+test_id IN ({_TEST_IDS})",
    ),
    "cause": _Scope(
        """SELECT id AS job_id, at, 'failed' AS outcome, NULL AS link FROM jobs
        WHERE id IN (SELECT value FROM json_each(:jobs))""",
        "+fingerprint = :key",
    ),
    "runner": _Scope(_JOBS + "runner = :key"),
    "platform": _Scope(_JOBS + "platform_id = :key"),
    "pr": _Scope(_JOBS + "run_id IN (SELECT id FROM runs WHERE pr = :key)"),
}

# With max(), SQLite takes the other columns from the newest row of each group.
_FAILED = "scope CROSS JOIN causes ON causes.job_id = scope.job_id AND outcome = 'failed' AND {causes}"
_PLATFORMS = """
    SELECT platform_id AS id, platforms.workflow, platforms.name AS platform, min(scope.at) AS since,
        count(*) FILTER (WHERE run_kind = :main) AS main_results,
        count(*) FILTER (WHERE run_kind = :main AND outcome = 'failed') AS main_failures,
        count(*) FILTER (WHERE run_kind != :main) AS other_results,
        count(*) FILTER (WHERE run_kind != :main AND outcome = 'failed') AS other_failures
    FROM scope CROSS JOIN jobs ON jobs.id = job_id JOIN runs ON runs.id = run_id
    JOIN platforms ON platforms.id = platform_id WHERE outcome IN ('passed', 'retried', 'failed')
    GROUP BY platform_id ORDER BY main_failures + other_failures DESC, platforms.workflow, platforms.name
"""
_ERRORS = f"""
    SELECT fingerprint, {SUMMARY} AS summary, headline, max(scope.at) AS at,
        count(DISTINCT scope.job_id) AS jobs,
        count(DISTINCT scope.job_id) FILTER (WHERE run_kind = :main) AS on_main,
        coalesce(url, (SELECT url FROM jobs WHERE id = scope.job_id)) AS url
    FROM {_FAILED} GROUP BY fingerprint ORDER BY jobs DESC, at DESC, fingerprint
"""
_TESTS = f"""
    SELECT name, count(DISTINCT scope.job_id) AS jobs FROM {_FAILED} JOIN tests ON tests.id = test_id
    GROUP BY name ORDER BY jobs DESC, name
"""
_RUNNERS = """
    SELECT runner AS name, count(*) AS jobs FROM scope CROSS JOIN jobs ON jobs.id = job_id
    WHERE outcome = 'failed' AND runner != '' GROUP BY runner ORDER BY 2 DESC, runner
"""
# A run from a fork has no number until a sync or a triage has learnt it.
_IS_OF_PR = "run_kind != :main AND (pr NOT NULL OR event LIKE 'pull_request%')"
_PRS = f"""
    SELECT pr AS number, title, head_repo || ':' || branch AS head, max(runs.at) AS at, jobs.url
    FROM scope CROSS JOIN jobs ON jobs.id = job_id JOIN runs ON runs.id = run_id
    WHERE outcome = 'failed' AND {_IS_OF_PR} GROUP BY coalesce(number, head) ORDER BY 4 DESC, number
"""
_RESULTS = f"""
    SELECT job_id, newest.at, outcome, coalesce(iif(link LIKE '#%', jobs.url || link, link), jobs.url) AS url,
        platform_id, workflow, jobs.name AS job, jobs.attempt, runner, run_kind = :main AS on_main,
        branch, {_IS_OF_PR} AS on_pr, iif(run_kind != :main, pr, NULL) AS pr, sha, title, runs.url AS run_url
    FROM (SELECT * FROM scope WHERE {{where}} ORDER BY at DESC, job_id DESC LIMIT :most) AS newest
    JOIN jobs ON jobs.id = job_id JOIN runs ON runs.id = run_id ORDER BY newest.at DESC, job_id DESC
"""
_OF_JOB = f"""
    SELECT fingerprint, {SUMMARY} AS summary, headline, url, flaked, tests.name AS test
    FROM causes LEFT JOIN tests ON tests.id = test_id WHERE job_id = :job AND {{causes}} ORDER BY causes.rowid
"""


class PlatformTally(Value):
    """Only results that passed or failed count."""

    id: int
    workflow: str
    platform: str
    since: datetime
    main_results: int
    main_failures: int
    other_results: int
    other_failures: int


class ErrorTally(Value):
    """With the words, time and address of its newest failure."""

    fingerprint: str
    summary: str
    """Prose."""
    headline: str
    at: datetime
    url: str | None
    jobs: int
    on_main: int


class FailedJobs(Value):
    name: str
    jobs: int


class FailedPullRequest(Value):
    number: int | None
    title: str
    url: str | None
    """The newest job that failed."""


class JobError(Value):
    fingerprint: str
    summary: str
    """Prose."""
    headline: str
    tests: list[str]


class Result(Value):
    """One job, or one test in it."""

    at: datetime
    outcome: str
    """As a test's, or `retried`, `flaked` (another attempt passed), `cancelled` or `no_result`."""
    url: str | None
    platform_id: int
    workflow: str
    job: str
    attempt: int
    runner: str | None
    on_main: bool
    branch: str
    on_pr: bool
    pr: int | None
    sha: str
    title: str
    run_url: str | None
    errors: list[JobError]


class Activity:
    """Each list is asked for when it is read. Tallies have the most failures first, results the newest."""

    def __init__(self, db: Database, subject: Subject, key: str | int) -> None:
        self._db, self._scope = db, _SCOPES[subject]
        self._given = {"key": key, "main": RunKind.MAIN}
        if subject == "cause":
            # Asked once, since a cause has a row for each test of each job.
            query = "SELECT json_group_array(DISTINCT job_id) FROM causes WHERE fingerprint = ?"
            self._given["jobs"] = db.value(query, [key])

    def platforms(self) -> list[PlatformTally]:
        return [PlatformTally(**row) for row in self._rows(_PLATFORMS)]

    def errors(self) -> list[ErrorTally]:
        return [ErrorTally(**row) for row in self._rows(f"{_ERRORS} LIMIT {MOST}")]

    def tests(self) -> list[FailedJobs]:
        return [FailedJobs(**row) for row in self._rows(_TESTS)]

    def runners(self) -> list[FailedJobs]:
        return [FailedJobs(**row) for row in self._rows(_RUNNERS)]

    def prs(self) -> list[FailedPullRequest]:
        rows = self._rows(_PRS)
        numbered = {row["head"] for row in rows if row["number"]}
        return [FailedPullRequest(**row) for row in rows if row["number"] or row["head"] not in numbered]

    def results(self) -> list[Result]:
        return [self._result(row) for row in self._rows(_RESULTS, most=MOST)]

    def failures(self) -> list[Result]:
        return [self._result(row) for row in self._rows(_RESULTS, "outcome = 'failed'", most=MOST_FAILURES)]

    def first(self) -> Result:
        return self._result(self._rows(_RESULTS, "at = (SELECT min(at) FROM scope)", most=1)[0])

    def _rows(self, query: str, where: str = "1", **more: object) -> list[dict[str, Any]]:
        query = f"WITH scope AS ({self._scope.jobs}) " + query.format(causes=self._scope.causes, where=where)
        return [dict(row) for row in self._db.rows(query, self._given | more)]

    def _result(self, row: dict[str, Any]) -> Result:
        causes = self._rows(_OF_JOB, job=row["job_id"]) if row["outcome"] == "failed" else []
        by_fingerprint = defaultdict(list)
        for cause in causes:
            by_fingerprint[cause["fingerprint"]].append(cause)
        errors = [
            JobError(**same[0], tests=[cause["test"] for cause in same if cause["test"]])
            for same in by_fingerprint.values()
        ]
        if causes:
            row["url"] = causes[0]["url"] or row["url"]
            row["outcome"] = "flaked" if all(cause["flaked"] for cause in causes) else "failed"
        return Result(**row, errors=errors)


def newest_failure(db: Database, fingerprint: str) -> Failure | None:
    """As its log was read, with the excerpt."""
    query = """SELECT reading FROM readings WHERE job_id = (
        SELECT job_id FROM causes WHERE fingerprint = ? ORDER BY at DESC, job_id DESC LIMIT 1
    )"""
    packed = db.value(query, [fingerprint])
    failures = unpack(LogReading, packed).failures if packed else []
    return next((failure for failure in failures if failure.fingerprint == fingerprint), None)
