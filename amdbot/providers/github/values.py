"""GitHub's JSON as the model's values."""

from datetime import UTC, datetime, timedelta

from amdbot.model import ChangedFile, Commit, FileStatus, Job, JobState, PullRequest, Run, Step
from amdbot.providers.github.http.api import Json

RERUN_WINDOW = timedelta(days=30)
PULL_EVENTS = ("pull_request", "pull_request_target", "pull_request_review")

_STATES: dict[str | None, JobState] = {
    "success": "passed",
    "neutral": "skipped",
    "skipped": "skipped",
    "cancelled": "cancelled",
    "stale": "cancelled",
    "action_required": "pending",
}
_FILE_STATUSES: dict[str, FileStatus] = {
    "added": "added",
    "copied": "added",
    "removed": "removed",
    "renamed": "renamed",
}


def login(user: Json | None) -> str:
    """A deleted account is null."""
    return str((user or {}).get("login", ""))


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def state(data: Json) -> JobState:
    """Of a job or a check run."""
    return _STATES.get(data["conclusion"], "failed") if data["status"] == "completed" else "pending"


def job(data: Json) -> Job:
    return Job(
        id=data["id"],
        name=data["name"],
        state=state(data),
        url=data.get("html_url"),
        attempt=data.get("run_attempt", 1),
        runner=data.get("runner_name") or None,
        labels=data.get("labels") or [],
        started_at=data.get("started_at"),
        completed_at=data.get("completed_at"),
        steps=[Step.model_validate(step) for step in data.get("steps") or []],
    )


def parse_run(data: Json, workflow: str | None = None) -> Run:
    """Also for the `workflow_run` of a webhook. `Client.parse_run` supplies the workflow's name."""
    home = data.get("repository") or {}
    head_repo = (data.get("head_repository") or {}).get("full_name", "")
    from_fork = head_repo not in ("", home.get("full_name"))
    # The list holds every open PR of the branch, even those into forks of this repository.
    pulls = [
        p["number"] for p in data.get("pull_requests") or [] if p["base"]["repo"]["id"] == home.get("id")
    ]
    path = data.get("path", "").partition("@")[0]
    own_name = data.get("name") if data.get("name") != data.get("display_title") else None
    return Run(
        id=data["id"],
        workflow=workflow or own_name or path,
        workflow_path=path or None,
        workflow_id=data["workflow_id"],
        attempt=data.get("run_attempt", 1),
        event=data["event"],
        status=data["status"] or "queued",
        conclusion=data["conclusion"],
        sha=data["head_sha"],
        branch=data["head_branch"] or "",
        head_repo=head_repo,
        author=head_repo.partition("/")[0] if from_fork else login(data.get("actor")),
        title=data.get("display_title", ""),
        pr=pulls[0] if len(pulls) == 1 and data["event"] in PULL_EVENTS and not from_fork else None,
        url=data["html_url"],
        created_at=data["created_at"],
        started_at=data.get("run_started_at"),
        committed_at=(data.get("head_commit") or {}).get("timestamp"),
        rerun_command=f"gh run rerun {data['id']} --failed --repo {home.get('full_name', '')}",
        rerunnable_until=datetime.fromisoformat(data["created_at"]) + RERUN_WINDOW,
    )


def pull_request(data: Json) -> PullRequest:
    return PullRequest(
        number=data["number"],
        title=data["title"],
        author=login(data["user"]),
        url=data["html_url"],
        head_sha=data["head"]["sha"],
        head_branch=data["head"]["ref"],
        head_repo=(data["head"].get("repo") or {}).get("full_name", ""),
        base_branch=data["base"]["ref"],
        draft=data.get("draft", False),
        open=data["state"] == "open",
        has_conflicts=data.get("mergeable") is False,
        has_unpassed_check=data.get("mergeable_state") == "unstable",
        merged_at=data.get("merged_at"),
        labels=[label["name"] for label in data.get("labels", [])],
    )


def changed_file(data: Json) -> ChangedFile:
    status = _FILE_STATUSES.get(data["status"], "modified")
    return ChangedFile(
        path=data["filename"],
        status=status,
        previous_path=data.get("previous_filename") if status == "renamed" else None,
        patch=data.get("patch"),
    )


def commit(data: Json) -> Commit:
    author, committer = data["commit"]["author"] or {}, data["commit"]["committer"] or {}
    return Commit(
        sha=data["sha"],
        title=data["commit"]["message"].partition("\n")[0],
        author=login(data["author"]) or author.get("name", ""),
        authored_at=author.get("date"),
        committed_at=committer.get("date"),
        url=data["html_url"],
    )
