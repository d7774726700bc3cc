"""Ranks the commits between a break's last green and its first red, each judged as if it were a PR."""

from datetime import UTC, datetime

from amdbot.config import Profile
from amdbot.history import History
from amdbot.history.queries.values import Break
from amdbot.model import Change, Commit, Kind, Snapshot
from amdbot.model.suspects import Suspect
from amdbot.pipeline.gather import gather
from amdbot.pipeline.sources import Revisions, Sources
from amdbot.triage import table

_TIERS = [{Kind.CHANGED_LINE}, table.OWN_WORK, table.DIRECT, table.CIRCUMSTANTIAL, table.HINTS]


def judge_commit(
    history: History,
    found: Break,
    commit: Commit,
    change: Change,
    profile: Profile,
    revisions: Revisions | None = None,
) -> Suspect:
    """Against the first red job, whose line numbers are the nearest to the commit's."""
    run, reading = history.failed_job(found.first.job_id)
    own = [failure for failure in reading.failures if failure.fingerprint == found.fingerprint]
    readings = {found.first.job_id: reading.model_copy(update={"failures": own[:1]})}
    snapshot = Snapshot(
        taken_at=datetime.now(UTC), scope="logs", sha=change.head_sha, change=change, runs=[run]
    )
    sources = Sources(snapshot, profile, revisions=lambda: revisions or Revisions(), readings=readings)
    report = gather(sources).report
    failure = next((failure for job in report.jobs for failure in job.failures), None)
    if failure is None:
        return Suspect(commit=commit, related="unknown", reasons=[])
    reasons = [reason for reason in failure.reasons if reason.points != "neither"]
    return Suspect(commit=commit, related=failure.related, reasons=reasons)


def likeliest_first(suspects: list[Suspect]) -> list[Suspect]:
    """By verdict, then by the strongest reasons, then by how many there are."""

    def weight(suspect: Suspect) -> tuple[int, list[bool], int]:
        kinds = {reason.kind for reason in suspect.reasons if reason.points == "at_pr"}
        return table.severity(suspect.related), [not kinds & tier for tier in _TIERS], -len(kinds)

    return sorted(suspects, key=weight)
