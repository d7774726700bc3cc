"""Finds pull requests. GitHub lists a fork's with neither its runs nor its commits."""

import re
from datetime import datetime
from typing import NamedTuple

from amdbot.model import PullRequest, Run
from amdbot.providers.errors import Refused, unless_missing
from amdbot.providers.github import values
from amdbot.providers.github.client import Client
from amdbot.providers.github.forge.repository import default_branch
from amdbot.providers.github.http.api import PAGE, Json
from amdbot.providers.protocols import QueueStay

QUEUE_LOGIN = "github-merge-queue[bot]"
RECENT_PAGES = 5


class QueueEntry(NamedTuple):
    pr: int
    base_sha: str


def queue_entry(run: Run) -> QueueEntry | None:
    """A merge queue's branch is named after its PR and the commit that it builds on."""
    named = re.fullmatch(r"gh-readonly-queue/.+/pr-(\d+)-([0-9a-f]{40})", run.branch)
    return QueueEntry(int(named[1]), named[2]) if named and run.event == "merge_group" else None


def pull_json(github: Client, number: int) -> Json:
    found: Json | None = unless_missing(lambda: github.get(f"pulls/{number}"))
    if found is None:
        raise Refused(f"{github.about['full_name']} has no pull request {number}. Check the number", 404)
    github.pulls_read[number] = found
    return found


def get_pull(github: Client, number: int) -> PullRequest:
    return values.pull_request(pull_json(github, number))


def last_forced_push(github: Client, number: int) -> datetime | None:
    events = github.items(f"issues/{number}/events")
    forced = [event["created_at"] for event in events if event["event"] == "head_ref_force_pushed"]
    return max(map(datetime.fromisoformat, forced), default=None)


def last_ejection(github: Client, number: int) -> QueueStay | None:
    """The PR's last stay in the merge queue, if the queue itself ended it and not a person."""
    events = [e for e in github.items(f"issues/{number}/events") if e["event"].endswith("_merge_queue")]
    if [event["event"] for event in events[-2:]] != ["added_to_merge_queue", "removed_from_merge_queue"]:
        return None
    if values.login(events[-1]["actor"]) != QUEUE_LOGIN:
        return None
    return QueueStay(*(datetime.fromisoformat(event["created_at"]) for event in events[-2:]))


def pull_of_run(github: Client, run: Run) -> int | None:
    if entry := queue_entry(run):
        return entry.pr
    for_pull = run.event in values.PULL_EVENTS
    if not for_pull and run.branch == default_branch(github):
        return None
    if run.head_repo and run.branch:
        pulls = github.items("pulls", head=f"{run.head_repo.partition('/')[0]}:{run.branch}", state="all")
    else:
        pulls = github.items(f"commits/{run.sha}/pulls")
    # A branch's name is used again and again, so its PR is the one that was open at the time.
    fitting = []
    for pull in pulls:
        opened, closed = (_by(pull[event], run.created_at) for event in ("created_at", "closed_at"))
        same_commit = pull["head"]["sha"] == run.sha
        if (same_commit and not closed) or (for_pull and (same_commit or (opened and not closed))):
            fitting.append((opened and not closed, same_commit, pull["number"]))
    return max(fitting)[2] if fitting else run.pr


def pulls_of_branch(github: Client, owner: str, branch: str) -> list[PullRequest]:
    """Open or closed, the newest first. Another fork's branch of the same name is not among them."""
    listed = github.items("pulls", head=f"{owner}:{branch}", state="all")
    own = [pull for pull in listed if pull["head"]["ref"] == branch and _head_owner(pull) == owner.lower()]
    return sorted(map(values.pull_request, own), key=lambda pull: -pull.number)


def _head_owner(pull: Json) -> str:
    """The label outlasts a fork that is deleted."""
    return str(pull["head"]["label"] or "").partition(":")[0].lower()


def pull_with_commit(github: Client, sha: str, wanted: int | None = None) -> int | None:
    """A PR whose head this commit is or was, else an open one that holds it. `wanted` if that is one."""
    listed = github.items("actions/runs", "workflow_runs", head_sha=sha)
    runs = {
        (run.head_repo, run.branch): run
        for run in map(github.parse_run, listed)
        if run.event in values.PULL_EVENTS
    }
    found = [number for run in runs.values() if (number := pull_of_run(github, run))]
    if not found or wanted not in (None, *found):
        holding = unless_missing(lambda: github.items(f"commits/{sha}/pulls")) or []
        holding.sort(key=lambda pull: pull["head"]["sha"] != sha)
        found += [pull["number"] for pull in holding if pull["state"] == "open" or pull["number"] == wanted]
    if wanted and (wanted in found or get_pull(github, wanted).head_sha == sha):
        return wanted
    return found[0] if found else open_pull_at(github, sha)


def pull_of_commit(github: Client, sha: str) -> int | None:
    """The pull request that brought a commit into the default branch. None for one that was pushed."""
    pulls = unless_missing(lambda: github.items(f"commits/{sha}/pulls")) or []
    merged = [pull for pull in pulls if pull["merged_at"] and pull["base"]["ref"] == default_branch(github)]
    return int(min(merged, key=lambda pull: pull["merged_at"])["number"]) if merged else None


def open_pull_at(github: Client, sha: str) -> int | None:
    """The open PR whose head this is. A push updates a PR, so one whose CI is going is among the first."""
    for page in range(1, RECENT_PAGES + 1):
        pulls = recent_pulls(github, page)
        if found := [pull["number"] for pull in pulls if pull["head"]["sha"] == sha]:
            return int(found[0])
        if len(pulls) < PAGE:
            break
    return None


def recent_pulls(github: Client, page: int = 1) -> list[Json]:
    """The open ones, the last updated first."""
    return list(github.get("pulls", state="open", sort="updated", direction="desc", per_page=PAGE, page=page))


def _by(happened: str | None, moment: datetime | None) -> bool:
    return happened is not None and moment is not None and datetime.fromisoformat(happened) <= moment
