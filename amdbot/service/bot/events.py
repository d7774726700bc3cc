"""Turns GitHub's events into tasks, for the webhook, the poller and the Action."""

import math
import time
import uuid
from typing import Any

from pydantic import BaseModel, Field

from amdbot.errors import AmdbotError
from amdbot.model import BRANCH_EVENTS, RED_STATES, Check, Run
from amdbot.providers import Comment, repository_name
from amdbot.providers.github import is_own_check, parse_check, parse_comment, parse_run
from amdbot.service.bot.commands import find_asks
from amdbot.service.tasks import Admit, Ask, ChecksChanged, RepoRef, RunEnded, RunStarted, Task

EVENTS = {"issue_comment": "created", "workflow_run": "completed", "status": None, "check_run": "completed"}
"""With the one action that counts: an edited or deleted comment is no command."""
CI_EVENTS = (*BRANCH_EVENTS, "pull_request", "pull_request_target", "merge_group", "workflow_dispatch")
"""Runs that a comment or another run started are not CI, and may be the echo of the bot's own reply."""
CHECK_SECONDS = 2
"""The checks of one commit that end within so long cause one task."""
JOB_SECONDS = 300
"""For a job that starts or passes. A build may post hundreds of those, and its end is what matters."""


class _Repository(BaseModel):
    full_name: str


class _Installation(BaseModel):
    id: int = Field(gt=0)


class _Envelope(BaseModel):
    repository: _Repository
    installation: _Installation | None = None


def tasks_of_event(event: str, payload: Any, handle: str | None) -> list[Task]:
    if not isinstance(payload, dict):
        raise AmdbotError("The event is not a JSON object")
    is_start = event == "workflow_run" and payload.get("action") in ("requested", "in_progress")
    if not is_start and (event not in EVENTS or payload.get("action") != EVENTS[event]):
        return []
    try:
        envelope = _Envelope.model_validate(payload)
        installation = envelope.installation.id if envelope.installation else None
        ref = repo_ref(envelope.repository.full_name, installation)
        if event == "workflow_run":
            run = parse_run(payload[event], (payload.get("workflow") or {}).get("name"))
            return [*(tasks_of_start(ref, run) if is_start else tasks_of_run(ref, run, uuid.uuid4().hex))]
        if event in ("status", "check_run"):
            return [*tasks_of_check(ref, *parse_check(payload))]
        return [*tasks_of_comment(ref, parse_comment(payload["comment"]), handle)]
    except KeyError as error:
        raise AmdbotError(f"The event lacks the field {error} of GitHub's {event} event") from None
    except (LookupError, TypeError, ValueError, AttributeError):
        raise AmdbotError(f"The event does not have the form of GitHub's {event} event") from None


def repo_ref(repo: str, installation: int | None = None) -> RepoRef:
    """Raises unless the name is exactly OWNER/NAME, since it becomes a folder's path."""
    if repository_name(repo) != repo:
        raise AmdbotError(f"{repo[:200]!r} is not a repository. Write it as OWNER/NAME")
    return RepoRef(repo=repo.lower(), installation=installation)


def tasks_of_comment(ref: RepoRef, comment: Comment, handle: str | None) -> list[Admit]:
    if comment.from_bot or not comment.on_pull or not comment.author:
        return []
    common: dict[str, Any] = {
        "pr": comment.number,
        "comment_id": comment.id,
        "login": comment.author,
        "url": comment.url,
    }
    return [
        Admit(place=ref, ask=Ask(position=position, at=comment.created_at, **found._asdict(), **common))
        for position, found in enumerate(find_asks(comment.body, handle))
    ]


def tasks_of_run(ref: RepoRef, run: Run, arrival: str = "") -> list[RunEnded]:
    if run.status != "completed" or run.event not in CI_EVENTS:
        return []
    on_branch = run.event in BRANCH_EVENTS
    return [
        RunEnded(place=ref, run_id=run.id, attempt=run.attempt, on_branch=on_branch, run=run, arrival=arrival)
    ]


def tasks_of_check(ref: RepoRef, sha: str, check: Check) -> list[ChecksChanged]:
    """A job of Actions has its run's event, and amdbot's own check is an echo."""
    if check.run_id or is_own_check(check.name):
        return []
    is_part_of_a_page = "#" in (check.details_url or "")
    window = JOB_SECONDS if check.state not in RED_STATES and is_part_of_a_page else CHECK_SECONDS
    return [ChecksChanged(place=ref, sha=sha, due=math.ceil(time.time() / window) * window)]


def tasks_of_start(ref: RepoRef, run: Run) -> list[RunStarted]:
    is_going = run.status != "completed" and run.event in CI_EVENTS and run.event != "schedule"
    return [RunStarted(place=ref, run=run)] if is_going else []
