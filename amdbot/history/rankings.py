"""What ranking a break's suspects needs, whether the commits come from a forge or from a checkout."""

from amdbot.history.queries.values import Break
from amdbot.history.store import History
from amdbot.model import Change, Failure, Job, LogReading, Run
from amdbot.model.suspects import Suspect

MOST_PATHS = 50


def needs_ranking(found: Break) -> bool:
    has_range = found.has_commits and found.last_green and found.last_green.sha != found.first.sha
    return bool(has_range and (found.ranking is None or found.ranking.waiting))


def first_failure(history: History, found: Break) -> tuple[Run, Job, Failure, LogReading]:
    """Of the first red job, whose line numbers are those of the range's last commit."""
    run, reading = history.failed_job(found.first.job_id)
    failure = next(failure for failure in reading.failures if failure.fingerprint == found.fingerprint)
    return run, run.jobs[0], failure, reading


def paths_by_commit(suspects: list[Suspect], changes: list[Change]) -> dict[str, list[str]]:
    """Each suspect's files that its reasons point at, or else all that it changed."""
    changed = {change.commits[0].sha: [file.path for file in change.files] for change in changes}
    paths = {}
    for suspect in suspects:
        named = {reason.place.path for reason in suspect.reasons if reason.place}
        own = changed[suspect.sha]
        paths[suspect.sha] = ([path for path in own if path in named] or own)[:MOST_PATHS]
    return paths
