"""What is broken on main now, and since when."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from amdbot.history.bisections import read_bisection
from amdbot.history.database import Database, Row, unpack
from amdbot.history.queries.flakes import has_flaked
from amdbot.history.queries.series import BRIEF, Green, Series, platform_names, seen, window_start
from amdbot.history.queries.values import (
    Affected,
    Break,
    HeldPullRequest,
    ImageChange,
    Ranking,
    Seen,
    TestedCommit,
    Unexplained,
)
from amdbot.history.schema import RunKind

GONE_AFTER = 3
"""A test that is missing from this many whole runs was disabled or removed, and breaks nothing."""

# Most failures are long over, and a later result of the test says so cheaply.
_LAST_FAILURES = """
    SELECT platform_id, test_id, (SELECT name FROM tests WHERE id = test_id) AS test, last FROM (
        SELECT platform_id, test_id, max(at) AS last FROM causes WHERE run_kind = :main GROUP BY 1, 2
    ) AS failing WHERE last >= :since AND NOT EXISTS (
        SELECT 1 FROM results WHERE test_id = failing.test_id AND run_kind = :main AND at > last
        AND outcome IN ('passed', 'failed')
    )
"""
_CAUSE = "at, job_id, url, platform_id, fingerprint, specific, class, summary, headline"
_PLATFORM_RUNS_WITHOUT = """
    SELECT count(*) FROM (
        SELECT 1 FROM platform_runs WHERE platform_id = :platform AND run_kind = :main AND at > :last
        AND state IN ('passed', 'failed_tests') AND NOT EXISTS (
            SELECT 1 FROM results WHERE test_id = :test AND run_kind = :main AND at = platform_runs.at
            AND outcome = 'not_reached'
        ) LIMIT :most
    )
"""
_HELD = """
    SELECT head_repo, branch, title, author, coalesce(failed.url, jobs.url) AS url, (
        SELECT max(pr) FROM runs AS same WHERE head_repo = runs.head_repo AND branch = runs.branch
        AND at >= :since
    ) AS number
    FROM (
        SELECT job_id, url FROM causes
        WHERE fingerprint = :fingerprint AND run_kind = :other AND at >= :since AND NOT flaked
        AND coalesce((SELECT name FROM tests WHERE id = test_id), '') IN (SELECT value FROM json_each(:tests))
        GROUP BY job_id
    ) AS failed JOIN jobs ON jobs.id = job_id JOIN runs ON runs.id = run_id
    WHERE event LIKE 'pull_request%' AND NOT EXISTS (
        SELECT 1 FROM runs AS later INDEXED BY runs_by_branch CROSS JOIN platform_runs
        ON (platform_runs.platform_id, platform_runs.run_kind, platform_runs.at, platform_runs.run_id)
            = (jobs.platform_id, :other, later.at, later.id)
        WHERE later.head_repo = runs.head_repo AND later.branch = runs.branch AND later.at > runs.at
        AND platform_runs.state != 'partial'
    ) ORDER BY runs.at
"""
_UNEXPLAINED = """
    SELECT platforms.id, job_id FROM platforms JOIN platform_runs
    ON platform_id = platforms.id AND run_kind = :main
    AND at = (
        SELECT at FROM platform_runs
        WHERE platform_id = platforms.id AND run_kind = :main AND state != 'partial'
        ORDER BY at DESC LIMIT 1
    ) WHERE state = 'failed_unexplained' AND at >= :since ORDER BY workflow, name
"""
# By path, since GitHub cannot read the name of a workflow whose file is broken.
_NEVER_STARTED = """
    SELECT workflow, sha, title, at, url, external_id AS run_id FROM (
        SELECT id, external_id, workflow, sha, title, max(at) AS at, url, conclusion FROM runs
        WHERE run_kind = :main AND at >= :since AND conclusion NOT IN ('cancelled', 'skipped')
        GROUP BY coalesce(workflow_path, workflow)
    ) AS newest WHERE conclusion IN ('startup_failure', 'failure')
    AND NOT EXISTS (SELECT 1 FROM jobs WHERE run_id = newest.id) ORDER BY workflow
"""


@dataclass(frozen=True)
class _Streak:
    """A series that has not been green since it began to fail with one fingerprint."""

    series: Series
    green: Green | None
    first: Row
    last: Row


def open_breaks(db: Database, sick_runners: Callable[[], set[str]]) -> list[Break]:
    """Sure breaks come first, and of those the ones that hold up the most PRs."""
    by_cause = defaultdict(list)
    for streak in _streaks(db):
        cause = streak.last
        key = cause["fingerprint"] if cause["specific"] else f"{cause['fingerprint']}-{cause['platform_id']}"
        by_cause[key].append(streak)
    names = platform_names(db)
    breaks = [_break(db, key, streaks, names, sick_runners) for key, streaks in by_cause.items()]
    return sorted(breaks, key=lambda b: (bool(b.doubt), -len(b.held), -b.runs, b.first.at, b.key))


def unexplained(db: Database) -> list[Unexplained]:
    names, window = platform_names(db), {"main": RunKind.MAIN, "since": window_start(db)}
    runs, platform_runs = db.rows(_NEVER_STARTED, window), db.rows(_UNEXPLAINED, window)
    return [
        *(Unexplained(workflow=run["workflow"], platform=None, last=TestedCommit(**run)) for run in runs),
        *(Unexplained(**names[row["id"]], last=seen(db, row["job_id"])) for row in platform_runs),
    ]


def _streaks(db: Database) -> Iterator[_Streak]:
    for row in db.rows(_LAST_FAILURES, {"main": RunKind.MAIN, "since": window_start(db)}):
        series, last = Series(db, row["platform_id"], row["test_id"], row["test"]), row["last"]
        if series.next_green(last):
            continue
        if db.value(_PLATFORM_RUNS_WITHOUT, series.key | {"last": last, "most": GONE_AFTER}) == GONE_AFTER:
            continue
        green = series.last_green(last)
        for cause in {cause["fingerprint"]: cause for cause in series.causes(_CAUSE, last)}.values():
            earliest = "AND fingerprint = :fingerprint ORDER BY at LIMIT 1"
            first = series.causes(
                "at, job_id, url", green.at + 1 if green else 0, earliest, fingerprint=cause["fingerprint"]
            )
            yield _Streak(series, green or _platform_green(series, first[0]["at"]), first[0], cause)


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


def _break(
    db: Database,
    key: str,
    streaks: list[_Streak],
    names: dict[int, dict[str, str]],
    sick_runners: Callable[[], set[str]],
) -> Break:
    first = min((streak.first for streak in streaks), key=lambda cause: cause["at"])
    last = max((streak.last for streak in streaks), key=lambda cause: cause["at"])
    # The platform that ran most often has the narrowest range.
    green = max((s.green for s in streaks if s.green and s.green.at < first["at"]), default=None)
    by_platform = defaultdict(list)
    for streak in sorted(streaks, key=lambda streak: streak.first["at"]):
        by_platform[streak.series.platform_id].append(streak)
    earliest = [group[0] for group in by_platform.values()]
    jobs = [job for streak in earliest for job in _jobs(streak)]
    runs = len({job["at"] for job in jobs})
    red, last_green = seen(db, first["job_id"], first["url"]), seen(db, green.job_id) if green else None
    return Break(
        key=key,
        fingerprint=last["fingerprint"],
        summary=last["summary"] or last["class"].replace("_", " ").capitalize(),
        headline=last["headline"],
        affected=[
            Affected(
                **names[platform_id],
                platform_id=platform_id,
                tests=sorted(s.series.test for s in group if s.series.test),
            )
            for platform_id, group in by_platform.items()
        ],
        first=red,
        last=seen(db, last["job_id"], last["url"]),
        runs=runs,
        last_green=last_green,
        image_change=next(filter(None, map(_image_change, earliest)), None),
        held=_held(db, streaks, first["at"]) if last["specific"] else [],
        doubt=_doubt(earliest, jobs, sick_runners) if runs <= BRIEF else None,
        ranking=_ranking(db, key, last_green, red),
        bisection=read_bisection(db, key, last_green.sha, red.sha) if last_green else None,
    )


def _jobs(streak: _Streak) -> list[Row]:
    columns = "at, (SELECT runner FROM jobs WHERE id = job_id) AS runner"
    same = "AND fingerprint = :fingerprint"
    return streak.series.causes(columns, streak.first["at"], same, fingerprint=streak.last["fingerprint"])


def _image_change(streak: _Streak) -> ImageChange | None:
    if streak.green is None:
        return None
    query = "SELECT image FROM jobs WHERE id = ?"
    before, after = (
        streak.series.db.value(query, [job]) for job in (streak.green.job_id, streak.first["job_id"])
    )
    return ImageChange(before=before, after=after) if before and after and before != after else None


def _held(db: Database, streaks: list[_Streak], since: int) -> list[HeldPullRequest]:
    tests = json.dumps([streak.series.test or "" for streak in streaks])
    parameters = {"fingerprint": streaks[0].last["fingerprint"], "other": RunKind.OTHER, "since": since}
    newest = {(row["head_repo"], row["branch"]): row for row in db.rows(_HELD, parameters | {"tests": tests})}
    return [HeldPullRequest.model_validate(dict(row)) for row in reversed(newest.values())]


def _doubt(
    streaks: list[_Streak], jobs: list[Row], sick_runners: Callable[[], set[str]]
) -> Literal["flaky", "runner"] | None:
    if {job["runner"] for job in jobs} <= sick_runners():
        return "runner"
    return "flaky" if all(has_flaked(s.series, s.last["fingerprint"]) for s in streaks) else None


def _ranking(db: Database, key: str, green: Seen | None, red: Seen) -> Ranking | None:
    query = "SELECT ranking FROM suspects WHERE cause = ? AND green_sha = ? AND red_sha = ?"
    packed = green and db.value(query, [key, green.sha, red.sha])
    return unpack(Ranking, packed) if packed else None
