"""Finds the merge gates that may be out of date for a reason of which no event tells."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from amdbot.history import History
from amdbot.history.verdicts import PostedGate
from amdbot.model import Run
from amdbot.pipeline.known_issues import with_issue_states
from amdbot.pipeline.record import open_history
from amdbot.providers.github import GitHub
from amdbot.providers.github.http.api import Json
from amdbot.service.bot import merge_gate
from amdbot.service.bot.events import CI_EVENTS
from amdbot.service.bot.session import Session
from amdbot.service.tasks import Refresh, RepoRef

NEWEST_PULLS = 100
MOST_REFRESHES = 10
FIRST_WAIT, LONGEST_WAIT = timedelta(minutes=9), timedelta(days=2)
"""A shut gate is judged again at doubling intervals: a required check or a run of the base may have ended."""


def sweep(session: Session, ref: RepoRef) -> list[Refresh]:
    """Shuts each open gate whose grounds are gone, and returns the most urgent refreshes."""
    github, now = session.github, datetime.now(UTC)
    with open_history(session.settings, github.repo) as history:
        if not merge_gate.is_on(session):
            for pr in history.verdicts.gates():
                history.verdicts.remove_gate(pr)
            return []
        due = list(_shut_for_known_issues(session, history))
        pulls = _open_pulls(github, history)
        posted = history.verdicts.gates()
    for number, pull in pulls.items():
        last = posted.get(number)
        if last is None or last.gates[0].sha != pull["head"]["sha"]:
            due.append(number)
        elif why := _what_changed(session, pull, last):
            merge_gate.shut(session, number, "pending", why)
            due.insert(0, number)
    waiting = [last for last in posted.values() if _has_waited(last, now)]
    due += [last.pr for last in sorted(waiting, key=lambda last: last.since, reverse=True)]
    return [Refresh(place=ref, pr=pr, as_of=now) for pr in list(dict.fromkeys(due))[:MOST_REFRESHES]]


def runs_since(github: GitHub, sha: str, looked: datetime) -> list[Run]:
    """The commit's CI runs that have started or ended since then."""
    since = looked.replace(microsecond=0)  # GitHub's times are in whole seconds.
    return [
        github.parse_run(run)
        for run in github.items("actions/runs", "workflow_runs", head_sha=sha)
        if run["event"] in CI_EVENTS and datetime.fromisoformat(run["updated_at"]) >= since
    ]


def _shut_for_known_issues(session: Session, history: History) -> Iterator[int]:
    now = datetime.now(UTC)
    known = [each for each in history.overrides.known_issues() if each.in_force(now)]
    states = with_issue_states(session.forge, known, now)
    history.overrides.save(states.known_issues)
    days = session.profile.bot.known_days
    in_force = {each.key for each in states.known_issues if each.within(days).in_force(now)}
    for pr, last in history.verdicts.gates().items():
        if any(gate.state == "success" and not in_force.issuperset(gate.known_issues) for gate in last.gates):
            merge_gate.shut(session, pr, "pending", "A known issue that it relied on may have ended")
            yield pr


def _open_pulls(github: GitHub, history: History) -> dict[int, Json]:
    """Among those that were updated last. The merges among them are recorded, for grading verdicts."""
    listed = github.get("pulls", state="all", sort="updated", direction="desc", per_page=NEWEST_PULLS)
    merged = [pull for pull in listed if pull["merged_at"] and pull["base"]["ref"] == github.default_branch()]
    history.verdicts.save_merges(
        {pull["number"]: datetime.fromisoformat(pull["merged_at"]) for pull in merged}
    )
    for pull in listed:
        if pull["state"] != "open":
            history.verdicts.remove_gate(pull["number"])
    return {pull["number"]: pull for pull in listed if pull["state"] == "open"}


def _what_changed(session: Session, pull: Json, last: PostedGate) -> str | None:
    if pull["base"]["ref"] != last.base_branch:
        return "The PR has another base branch, and is being judged"
    head = last.gates[0]
    runs = [run for run in runs_since(session.github, head.sha, last.at) if merge_gate.counts(session, run)]
    has_run = any(run.status == "completed" or head.state == "success" for run in runs)
    return "CI has run again, and is being judged" if has_run else None


def _has_waited(last: PostedGate, now: datetime) -> bool:
    unchanged = last.at - last.since
    is_shut = any(gate.state != "success" for gate in last.gates)
    return is_shut and unchanged < LONGEST_WAIT and now - last.at >= max(FIRST_WAIT, unchanged)
