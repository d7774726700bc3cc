"""What happened to a PR's failure after it was judged."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from amdbot.history import recording
from amdbot.history.database import DAY, END_OF_TIME, Database, Row
from amdbot.history.overrides import Overrides
from amdbot.history.pulls import merge_times
from amdbot.history.queries.series import BRIEF, WINDOW_DAYS, Series
from amdbot.history.schema import IS_OF_CI, RunKind

Outcome = Literal[
    "culprit", "broke_main", "disputed", "passed_unchanged", "passed_after_merge", "failed_without_it",
    "passed_after_push",
]  # fmt: skip

_JOB = """SELECT run_id, platform_id, jobs.attempt, name, sha, event, runs.at
    FROM jobs JOIN runs ON runs.id = run_id WHERE jobs.id = ?"""
# The test's own result decides. Without one, the same job must have been green.
# Another event's run tests other code: a push's is not merged with the base.
_PASSED_UNCHANGED = """
    SELECT jobs.url FROM runs INDEXED BY runs_by_sha CROSS JOIN jobs INDEXED BY jobs_by_run
    ON run_id = runs.id AND platform_id = :platform_id
    LEFT JOIN results ON (test_id, results.run_kind, results.at, job_id) = (
        (SELECT id FROM tests WHERE platform_id = :platform_id AND name = :test),
        runs.run_kind, runs.at, jobs.id
    )
    WHERE (sha, event) = (:sha, :event) AND iif(runs.id = :run_id, jobs.attempt > :attempt, runs.at > :at)
    AND coalesce(outcome = 'passed', name = :name AND result = 'passed') LIMIT 1
"""
_PASSED = """SELECT url FROM platform_runs INDEXED BY platform_runs_by_run JOIN jobs ON jobs.id = job_id
    WHERE platform_runs.run_id = ? AND platform_runs.platform_id = ? AND platform_runs.state = 'passed'"""
_SEEN_ELSEWHERE = """SELECT 1 FROM causes JOIN jobs ON jobs.id = job_id JOIN runs ON runs.id = run_id
    WHERE fingerprint = :fingerprint AND pr IS NOT :pr AND sha != :sha LIMIT 1"""
_FAILURE = "at, coalesce(url, (SELECT url FROM jobs WHERE id = job_id)) AS url"
# Some projects test the default branch with another workflow than their PRs.
_PLATFORM_ON_MAIN = f"""SELECT id FROM platforms WHERE name = ? AND {IS_OF_CI}
    AND EXISTS (SELECT 1 FROM platform_runs WHERE platform_id = platforms.id AND run_kind = ?)
    ORDER BY id = ? DESC, id LIMIT 1"""


class Event(NamedTuple):
    outcome: Outcome
    url: str | None


class Hindsight:
    """Takes rows of `verdicts`. Only what came after a verdict counts, and never its own evidence."""

    def __init__(self, db: Database, since: float) -> None:
        self._db = db
        self._merged_at = merge_times(db, since)
        self._runs = _by_pr(
            db.rows(
                "SELECT pr, id, sha, at FROM runs WHERE run_kind = ? AND at >= ? AND event = 'pull_request'"
                " ORDER BY at, id",
                [RunKind.OTHER, since - WINDOW_DAYS * DAY],
            )
        )
        self._culprits = _by_pr(
            db.rows(
                "SELECT culprit_pr AS pr, fingerprint, tests, red_sha FROM bisections WHERE state = 'culprit'"
            )
        )
        self._disputes = [each for each in Overrides(db).disputes() if each.ended_at is None]

    def is_culprit(self, pr: int) -> bool:
        return pr in self._culprits

    def events(self, verdict: Row) -> Iterator[Event]:
        runs = self._runs.get(verdict["pr"], [])
        is_last_commit = not runs or runs[-1]["sha"] == verdict["sha"]
        for found in self._culprits.get(verdict["pr"], []):
            # On an earlier commit, the same test may have failed of something else.
            is_same_test = is_last_commit and verdict["test"] in json.loads(found["tests"])
            if found["fingerprint"] == verdict["fingerprint"] or is_same_test:
                query = "SELECT url FROM runs WHERE sha = ? AND conclusion IS NOT 'success'"
                yield Event("culprit", self._db.value(query, [found["red_sha"]]))
        for dispute in self._disputes:
            is_alike = dispute.fingerprint == verdict["fingerprint"] or verdict["test"] in dispute.tests
            if is_alike and (dispute.pr, dispute.related) == (verdict["pr"], verdict["related"]):
                yield Event("disputed", dispute.url)
        if job := self._db.row(_JOB, [recording.job_row(self._db, verdict["job"])]):
            yield from self._on_the_pr(verdict, job, runs)
            yield from self._on_main(verdict, job, runs, is_last_commit=is_last_commit)

    def _on_the_pr(self, verdict: Row, job: Row, runs: list[Row]) -> Iterator[Event]:
        if passed := self._db.row(_PASSED_UNCHANGED, dict(job) | {"test": verdict["test"]}):
            yield Event("passed_unchanged", passed["url"])
        later = (run for run in runs if run["at"] > job["at"] and run["sha"] != verdict["sha"])
        passes = (self._db.row(_PASSED, [run["id"], job["platform_id"]]) for run in later)
        # A flake passes after a push too, but seldom shows on one PR alone.
        if (passed := next(filter(None, passes), None)) and not self._db.row(_SEEN_ELSEWHERE, dict(verdict)):
            yield Event("passed_after_push", passed["url"])

    def _on_main(self, verdict: Row, job: Row, runs: list[Row], *, is_last_commit: bool) -> Iterator[Event]:
        platform = self._db.value(_PLATFORM_ON_MAIN, [verdict["platform"], RunKind.MAIN, job["platform_id"]])
        if platform is None:
            return
        test, merged = verdict["test"] or None, self._merged_at.get(verdict["pr"])
        test_id = self._db.value("SELECT id FROM tests WHERE platform_id = ? AND name = ?", [platform, test])
        series = Series(self._db, platform, test and (test_id or -1), test)

        def same_failures(since: float, before: float, most: int = 1) -> list[Row]:
            rest = "AND at < :before AND fingerprint = :fingerprint GROUP BY at ORDER BY at LIMIT :most"
            more = {"before": before, "fingerprint": verdict["fingerprint"], "most": most}
            return series.causes(_FAILURE, int(since), rest, **more)

        # Until it is known to be merged, a PR is known to be open only up to its newest run.
        open_until = merged or max((run["at"] for run in runs), default=0)
        for failure in same_failures(verdict["at"] + 1, open_until):
            yield Event("failed_without_it", failure["url"])
        if merged is None or merged < int(verdict["at"]):
            return
        green = series.next_green(merged)
        until = green.at if green else END_OF_TIME
        if (
            green
            and is_last_commit
            and not series.causes("1", merged, "AND at <= :until LIMIT 1", until=until)
        ):
            yield Event(
                "passed_after_merge", self._db.value("SELECT url FROM jobs WHERE id = ?", [green.job_id])
            )
        after = same_failures(merged, until, BRIEF)
        if (
            len(after) == BRIEF
            and series.last_green(merged)
            and not same_failures(merged - WINDOW_DAYS * DAY, merged)
        ):
            yield Event("broke_main", after[0]["url"])


def _by_pr(rows: list[Row]) -> dict[int, list[Row]]:
    found = defaultdict(list)
    for row in rows:
        found[row["pr"]].append(row)
    return found
