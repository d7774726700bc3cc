"""What a watch still waits for, and for how long."""

from datetime import datetime, timedelta
from typing import NamedTuple

from amdbot.model import Run
from amdbot.pipeline.result import Triage
from amdbot.prose import code, listing
from amdbot.triage.report.standing import LONGEST_STILL

START = timedelta(minutes=5)
"""For what should come within moments, or else needs a person."""
YOUNG = timedelta(minutes=1)
"""A quick workflow can end before a slow service has said that it has started."""
LOG_LAG = timedelta(minutes=2)
BARE_CHECK = timedelta(hours=3)
"""A check that shows no jobs may be pending for ever, as that of a license agreement can."""
OUTAGE = timedelta(minutes=30)


class Wait(NamedTuple):
    what: str
    """Prose, to follow "waiting for"."""
    longest: timedelta
    """With no sign of life."""
    since: datetime | None = None
    """The last sign of life, where CI dates it."""
    is_owed: bool = True
    """Without it, CI has not ended."""
    look_again: bool = False
    """Only a new triage can tell that it has come."""
    is_plain: bool = False
    """It is what any watch waits for, and so is not announced."""


def wait_of(triage: Triage, *, is_push_unseen: bool) -> Wait | None:
    """None once CI has ended, and all of it has been read."""
    snapshot, report = triage.evidence.snapshot, triage.report
    going = [run for run in snapshot.runs if run.status != "completed"]
    unapproved = [
        run for run in snapshot.runs if run.conclusion == "action_required" or run.status == "waiting"
    ]
    active = [run for run in going if run not in unapproved or _has_running_job(run)]
    late = _late_logs(triage)
    if active:
        is_bare = all(map(is_only_checks, active))
        longest = BARE_CHECK if is_bare else LONGEST_STILL
        names, since = listing([run.workflow for run in active]), max(_times(active), default=None)
        return Wait(names, longest, since, look_again=bool(report.failed_reads or late), is_plain=not is_bare)
    if report.failed_reads:
        return Wait("the part of CI that could not be read", OUTAGE, look_again=True)
    if late:
        return Wait(f"the log of {listing(late)}", LOG_LAG, is_owed=False, look_again=True)
    if snapshot.pr and not snapshot.pr.open:
        return None
    if is_push_unseen:
        return Wait("your last push to show", START)
    if unapproved:
        return Wait(f"a maintainer to approve {listing([run.workflow for run in unapproved])}", START)
    if pending := [job.name for job in snapshot.jobs.values() if job.state == "pending"]:
        return Wait(f"the result of {listing(pending)}, whose run has ended", LOG_LAG, look_again=True)
    # No workflow starts for a PR with conflicts, but the host may not have looked at them anew yet.
    patience = YOUNG if snapshot.pr and snapshot.pr.has_conflicts else START
    if not snapshot.runs:
        return Wait(f"CI to start on {code((snapshot.sha or '')[:7])}", patience)
    if report.awaited:
        return Wait(f"required {listing(report.awaited)}", patience)
    start = min(_times(snapshot.runs), default=None)
    return Wait("any CI that starts late", YOUNG, start, is_owed=False, is_plain=True)


def is_only_checks(run: Run) -> bool:
    return bool(run.jobs) and all(job.no_log for job in run.jobs)


def _has_running_job(run: Run) -> bool:
    """One job may wait for approval while others run."""
    return any(job.state == "pending" and job.runner for job in run.jobs)


def _late_logs(triage: Triage) -> list[str]:
    snapshot = triage.evidence.snapshot
    unread = [
        j for j in snapshot.jobs.values() if j.state == "failed" and not j.no_log and j.id not in triage.logs
    ]
    return [job.name for job in unread if job.completed_at and snapshot.taken_at - job.completed_at < LOG_LAG]


def _times(runs: list[Run]) -> list[datetime]:
    """When they and their jobs started and ended."""
    times = [at for run in runs for job in run.jobs for at in (job.started_at, job.completed_at)]
    return list(filter(None, times + [run.started_at for run in runs]))
