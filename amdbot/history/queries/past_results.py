"""The look-up that a triage makes: where else did these tests and fingerprints show?"""

from datetime import datetime
from typing import Any

from amdbot.history.database import END_OF_TIME, Database, Row, epoch
from amdbot.history.schema import IS_OF_CI, RESULT_URL, RunKind
from amdbot.model import PastResult, TestId

NEWEST = {RunKind.MAIN: 30, RunKind.BRANCH: 10, RunKind.OTHER: 20}
"""How many results of each test, of each fingerprint and of the whole job come from each kind of run."""

_JOB_AND_RUN = """
    jobs.id AS job_row, jobs.external_id AS job_id, jobs.name AS job, runs.external_id AS run_id,
    jobs.attempt, runner, image, runs.at, event, sha, branch, head_repo, author, pr
"""
_OF_TEST = f"""
    SELECT {_JOB_AND_RUN}, outcome, :key AS test, fingerprint, value, {RESULT_URL} AS url
    FROM (
        SELECT test_id, job_id, outcome, link FROM results
        WHERE test_id = (SELECT id FROM tests WHERE platform_id = :platform AND name = :key)
        AND run_kind = :run_kind AND at <= :until AND outcome IN ('passed', 'failed')
        ORDER BY at DESC LIMIT :most
    ) AS found
    JOIN jobs ON jobs.id = found.job_id JOIN runs ON runs.id = run_id
    LEFT JOIN causes ON causes.job_id = found.job_id AND causes.test_id = found.test_id
"""
# A job's first test stands for the rest, so that one job with 500 failing tests cannot fill the answer.
_OF_FINGERPRINT = f"""
    SELECT {_JOB_AND_RUN}, 'failed' AS outcome, tests.name AS test, :key AS fingerprint, value,
        coalesce(found.url, jobs.url) AS url
    FROM (
        SELECT job_id, test_id, value, url FROM causes
        WHERE fingerprint = :key AND run_kind = :run_kind AND platform_id = :platform AND at <= :until
        AND rowid = (
            SELECT rowid FROM causes AS same INDEXED BY causes_by_job
            WHERE same.job_id = causes.job_id AND same.fingerprint = :key LIMIT 1
        ) ORDER BY at DESC LIMIT :most
    ) AS found
    JOIN jobs ON jobs.id = found.job_id JOIN runs ON runs.id = run_id LEFT JOIN tests ON tests.id = test_id
"""
_OF_WHOLE_JOB = f"""
    SELECT {_JOB_AND_RUN}, iif(:key = 'passed', :key, 'failed') AS outcome,
        NULL AS test, NULL AS fingerprint, jobs.url
    FROM (
        SELECT job_id FROM platform_runs
        WHERE platform_id = :platform AND run_kind = :run_kind AND at <= :until
        AND state = :key ORDER BY at DESC LIMIT :most
    ) AS found
    JOIN jobs ON jobs.id = found.job_id JOIN runs ON runs.id = run_id
"""


def past_results(
    db: Database,
    platform: str,
    tests: list[TestId],
    fingerprints: list[str],
    workflow: str | None,
    around: datetime | None,
) -> list[PastResult]:
    named = f"SELECT id FROM platforms WHERE name = ? AND workflow = coalesce(?, workflow) AND {IS_OF_CI}"
    platforms = db.rows(named, [platform, workflow])
    questions = [(_OF_TEST, test) for test in tests] + [(_OF_FINGERPRINT, f) for f in fingerprints]
    questions += [(_OF_WHOLE_JOB, state) for state in ("passed", "failed_tests", "failed_outside_tests")]
    found: dict[tuple[Any, ...], Row] = {}
    for (platform_id,) in platforms:
        for query, key in questions:
            for row in _newest(db, query, {"platform": platform_id, "key": key}, epoch(around)):
                found[row["job_id"], row["test"], row["fingerprint"]] = row
    # That a job failed is news only where nothing says how.
    explained = {job_id for job_id, test, fingerprint in found if test or fingerprint}
    kept = [
        row
        for key, row in found.items()
        if row["outcome"] == "passed" or key[1:] != (None, None) or key[0] not in explained
    ]
    rows = sorted(kept, key=lambda row: (row["at"], row["attempt"], row["job_row"]), reverse=True)
    return [PastResult.model_validate(dict(zip(row.keys(), row, strict=True))) for row in rows]


def _newest(db: Database, query: str, parameters: dict[str, Any], around: int | None) -> list[Row]:
    found = []
    for run_kind, most in NEWEST.items():
        parameters |= {"run_kind": run_kind, "most": most}
        rows = db.rows(query, parameters | {"until": END_OF_TIME})
        if around and len(rows) >= most and min(row["at"] for row in rows) > around:
            rows += db.rows(query, parameters | {"until": around})
        found += rows
    return found
