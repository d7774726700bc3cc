"""The merge gate's commit status, and the issues that known failures are tied to.

A status, and not a check run: any token can post one, it has no `neutral` or `skipped` that would count as a
pass, it can go back to pending, and GitHub does not file it under some other workflow's run.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from amdbot.errors import AmdbotError
from amdbot.model import GATE_CHECK, GateState, Issue, PullRequest
from amdbot.providers.errors import Refused
from amdbot.providers.github.client import Client

MAX_DESCRIPTION = 140


class GateStatus(NamedTuple):
    state: str
    description: str
    url: str | None
    at: datetime


def description_of(text: str) -> str:
    """GitHub refuses a longer one, and any character of four bytes."""
    plain = re.sub("[^\x20-\ud7ff\ue000-\uffff]", "?", text.replace("`", ""))
    return plain if len(plain) <= MAX_DESCRIPTION else f"{plain[: MAX_DESCRIPTION - 1]}…"


def read_gate(github: Client, sha: str) -> GateStatus | None:
    with _naming_the_permission(github):
        statuses = github.items(f"commits/{sha}/status", "statuses")
    for each in statuses:
        if each["context"].lower() == GATE_CHECK:
            at = datetime.fromisoformat(each["updated_at"])
            return GateStatus(each["state"], each["description"] or "", each["target_url"], at)
    return None


def post_gate(github: Client, sha: str, state: GateState, text: str, url: str | None) -> None:
    status = {"context": GATE_CHECK, "state": state, "description": description_of(text), "target_url": url}
    with _naming_the_permission(github):
        github.retrying(lambda: github.write("POST", f"statuses/{sha}", status))


@contextmanager
def _naming_the_permission(github: Client) -> Iterator[None]:
    try:
        yield
    except Refused as error:
        if error.status != 403:
            raise
        raise AmdbotError(
            f"The merge gate cannot be posted: {github.login} may not set commit statuses in {github.repo}. "
            "Grant statuses:write, which an account has only with write access"
        ) from None


def pulls_with_other_bases(github: Client, pull: PullRequest) -> list[int]:
    """The open ones with this one's head commit. A commit's own list lacks those from forks."""
    head = f"{pull.head_repo.partition('/')[0]}:{pull.head_branch}"
    listed = github.items("pulls", head=head, state="open") + github.items(f"commits/{pull.head_sha}/pulls")
    same = (each for each in listed if (each["state"], each["head"]["sha"]) == ("open", pull.head_sha))
    return sorted({each["number"] for each in same if each["base"]["ref"] != pull.base_branch})


def get_issue(github: Client, number: int) -> Issue | None:
    """A pull request is one too. None if there is none, or it was deleted."""
    try:
        found = github.get(f"issues/{number}")
    except Refused as error:
        if error.status in (404, 410):
            return None
        raise
    return Issue(
        number=number,
        title=found["title"],
        body=found.get("body") or "",
        url=found["html_url"],
        open=found["state"] == "open",
        is_pull="pull_request" in found,
    )
