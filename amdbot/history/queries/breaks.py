"""What is broken on main now, and since when."""

import json
from collections import defaultdict
from typing import Literal

from amdbot.history.bisections import read_bisection
from amdbot.history.database import END_OF_TIME, Database, Row, unpack
from amdbot.history.pulls import closed_times
from amdbot.history.queries.flakes import has_flaked
from amdbot.history.queries.runners import last_sick_times
from amdbot.history.queries.series import BRIEF, current_platforms, days_stale, platform_names, seen
from amdbot.history.queries.streaks import Streak, open_streaks
from amdbot.history.queries.values import (
    Affected,
    Break,
    HeldPullRequest,
    ImageChange,
    Ranking,
    RunnerRecord,
    Seen,
    TestedCommit,
    Unexplained,
)
from amdbot.history.schema import RunKind
from amdbot.history.workflows import deleted_workflows

_HELD = """
    SELECT head_repo, branch, title, author, coalesce(failed.url, jobs.url) AS url, runs.at,
        runs.external_id AS run_id, coalesce(pr, (
            SELECT max(pr) FROM runs AS same WHERE head_repo = runs.head_repo AND branch = runs.branch
            AND at >= :since
        )) AS number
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
    SELECT platforms.id, job_id, at FROM platforms JOIN platform_runs
    ON platform_id = platforms.id AND run_kind = :main
    AND at = (
        SELECT at FROM platform_runs
        WHERE platform_id = platforms.id AND run_kind = :main AND state != 'partial' AND at <= :until
        ORDER BY at DESC LIMIT 1
    ) WHERE state = 'failed_unexplained' ORDER BY workflow, name
"""
# By path, since GitHub cannot read the name of a workflow whose file is broken.
_NEVER_STARTED = """
    SELECT workflow, sha, title, at, url, external_id AS run_id FROM (
        SELECT id, external_id, workflow, sha, title, max(at) AS at, url, conclusion FROM runs
        WHERE run_kind = :main AND at <= :until AND conclusion NOT IN ('cancelled', 'skipped')
        GROUP BY coalesce(workflow_path, workflow)
    ) AS newest WHERE conclusion IN ('startup_failure', 'failure')
    AND NOT EXISTS (SELECT 1 FROM jobs WHERE run_id = newest.id) ORDER BY workflow
"""


def open_breaks(db: Database, runners: list[RunnerRecord]) -> list[Break]:
    return breaks_of(db, list(open_streaks(db, last_sick_times(runners), END_OF_TIME)), runners)


def breaks_of(db: Database, streaks: list[Streak], runners: list[RunnerRecord]) -> list[Break]:
    """One for each cause. Sure breaks come first: those that hold up PRs, then those that fail now."""
    by_cause = defaultdict(list)
    for streak in streaks:
        by_cause[streak.key].append(streak)
    names = platform_names(db)
    sick_since = {runner.name: runner.since.timestamp() for runner in runners if runner.since}
    closed = closed_times(db, min(streak.first["at"] for streak in streaks)) if streaks else {}
    breaks = [_break(db, each, names, sick_since, closed) for each in by_cause.values()]
    return sorted(breaks, key=_urgency)


def _urgency(found: Break) -> tuple[object, ...]:
    is_past = (found.stale_days or 0, bool(found.hidden_by))
    return bool(found.doubt), -len(found.held), is_past, -found.runs, found.first.at, found.key


def unexplained(db: Database, until: int = END_OF_TIME) -> list[Unexplained]:
    names, starts, deleted = platform_names(db), current_platforms(db, until), deleted_workflows(db, until)
    window = {"main": RunKind.MAIN, "until": until}
    runs = [run for run in db.rows(_NEVER_STARTED, window) if run["workflow"] not in deleted]
    platform_runs = [
        row for row in db.rows(_UNEXPLAINED, window) if row["at"] >= starts.get(row["id"], until)
    ]
    return [
        *(Unexplained(workflow=run["workflow"], platform=None, last=TestedCommit(**run)) for run in runs),
        *(Unexplained(**names[row["id"]], last=seen(db, row["job_id"])) for row in platform_runs),
    ]


def _break(
    db: Database,
    streaks: list[Streak],
    names: dict[int, dict[str, str]],
    sick_since: dict[str, float],
    closed: dict[int, float],
) -> Break:
    key = streaks[0].key
    first = min((streak.first for streak in streaks), key=lambda cause: cause["at"])
    newest = max(streaks, key=lambda streak: (not streak.hidden_by, streak.last["at"]))
    last = max((streak.last for streak in streaks), key=lambda cause: cause["at"])
    # The platform that ran most often has the narrowest range.
    green = max((s.green for s in streaks if s.green and s.green.at < first["at"]), default=None)
    by_platform = defaultdict(list)
    for streak in sorted(streaks, key=lambda streak: streak.first["at"]):
        by_platform[streak.series.platform_id].append(streak)
    earliest = [group[0] for group in by_platform.values()]
    runs = len({failure["at"] for streak in streaks for failure in streak.failures})
    red, last_green = seen(db, first["job_id"], first["url"]), seen(db, green.job_id) if green else None
    return Break(
        key=key,
        fingerprint=last["fingerprint"],
        summary=_summary(last),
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
        hidden_by=_summary(newest.hidden_by) if newest.hidden_by else None,
        stale_days=days_stale(last["at"]),
        image_change=next(filter(None, map(_image_change, earliest)), None),
        held=_held(db, streaks, first["at"], closed) if last["specific"] else [],
        doubt=_doubt(streaks, sick_since) if runs <= BRIEF else None,
        ranking=stored_ranking(db, key, last_green, red),
        bisection=read_bisection(db, key, last_green.sha, red.sha) if last_green else None,
    )


def _summary(cause: Row) -> str:
    return str(cause["summary"] or cause["class"].replace("_", " ").capitalize())


def _image_change(streak: Streak) -> ImageChange | None:
    if streak.green is None:
        return None
    query = "SELECT image FROM jobs WHERE id = ?"
    before, after = (
        streak.series.db.value(query, [job]) for job in (streak.green.job_id, streak.first["job_id"])
    )
    return ImageChange(before=before, after=after) if before and after and before != after else None


def _held(db: Database, streaks: list[Streak], since: int, closed: dict[int, float]) -> list[HeldPullRequest]:
    tests = json.dumps([streak.series.test or "" for streak in streaks])
    parameters = {"fingerprint": streaks[0].last["fingerprint"], "other": RunKind.OTHER, "since": since}
    newest = {(row["head_repo"], row["branch"]): row for row in db.rows(_HELD, parameters | {"tests": tests})}
    held = (row for row in reversed(newest.values()) if row["at"] > closed.get(row["number"], 0))
    return [HeldPullRequest.model_validate(dict(row)) for row in held]


def _doubt(streaks: list[Streak], sick_since: dict[str, float]) -> Literal["flaky", "runner"] | None:
    failures = (failure for streak in streaks for failure in streak.failures)
    if all(failure["at"] >= sick_since.get(failure["runner"], END_OF_TIME) for failure in failures):
        return "runner"
    return "flaky" if all(has_flaked(s.series, s.last["fingerprint"]) for s in streaks) else None


def stored_ranking(db: Database, key: str, green: Seen | None, red: Seen) -> Ranking | None:
    query = "SELECT ranking FROM suspects WHERE cause = ? AND green_sha = ? AND red_sha = ?"
    packed = green and db.value(query, [key, green.sha, red.sha])
    return unpack(Ranking, packed) if packed else None
