"""What a credential may do in a repository, found out without changing anything."""

from dataclasses import dataclass
from urllib.parse import quote

from amdbot.providers.errors import Refused
from amdbot.providers.github.client import Client
from amdbot.providers.github.forge.repository import can_write, default_branch
from amdbot.providers.github.http.app import App
from amdbot.providers.threads import concurrently

PERMISSIONS = {
    "actions:read": "read runs, jobs and logs",
    "checks:read": "read annotations, where timeouts and lost runners show",
    "contents:read": "read the change, the tree and the profile",
    "pull_requests:read": "read pull requests",
    "pull_requests:write": "post reports and react",
    "issues:read": "receive comments",
    "statuses:read": "see Buildkite and other CI that reports by commit statuses",
    "actions:write": "rerun jobs and start smoke jobs",
    "checks:write": "post a check run",
    "statuses:write": "post the merge gate",
    "issues:write": "keep tracker issues",
}
OPTIONAL = ("actions:write", "checks:write", "issues:write", "statuses:read", "statuses:write")
EVENTS = ("issue_comment", "workflow_run")
CHECK_EVENTS = ("status", "check_run")
"""Only a repository with CI outside Actions needs them."""


@dataclass(frozen=True)
class Permission:
    name: str
    purpose: str
    optional: bool
    granted: bool | None
    """None when only a write would tell, as for most of what a plain token may do."""


@dataclass(frozen=True)
class Access:
    login: str
    permissions: list[Permission]
    missing_events: list[str]
    """Webhook events that the App is not subscribed to."""
    missing_check_events: list[str]
    sees_writers: bool
    quota_remaining: int
    quota_limit: int
    """0 when the server sets no limit."""


def check_access(github: Client) -> Access:
    """Raises if the credential is bad or cannot see the repository."""
    branch = quote(default_branch(github), safe="")
    heard = [*EVENTS, *CHECK_EVENTS]
    if github.is_app:
        with App(github.settings) as app:
            installation = app.installation(github.repo)
        granted = {name: _covers(installation["permissions"], name) for name in PERMISSIONS}
        heard = installation["events"]
    else:
        granted = _tried(github, branch)
    # A fine-grained token cannot have Checks at all.
    optional = OPTIONAL if github.login.endswith("[bot]") else (*OPTIONAL, "checks:read")
    permissions = [
        Permission(n, purpose, n in optional, granted.get(n)) for n, purpose in PERMISSIONS.items()
    ]
    sees_writers, quota = can_write(github, github.login) is not None, github.quota
    missing, unheard = (
        [event for event in events if event not in heard] for events in (EVENTS, CHECK_EVENTS)
    )
    return Access(github.login, permissions, missing, unheard, sees_writers, quota.remaining, quota.limit)


def _covers(held: dict[str, str], permission: str) -> bool:
    name, _, level = permission.partition(":")
    return held.get(name) in (level, "write")


def _tried(github: Client, branch: str) -> dict[str, bool]:
    probes = {
        "actions:read": "actions/runs",
        "checks:read": f"commits/{branch}/check-runs",
        "contents:read": f"branches/{branch}",
        "pull_requests:read": "pulls",
        "issues:read": "issues",
        "statuses:read": f"commits/{branch}/status",
    }

    def readable(path: str) -> bool:
        try:
            github.get(path, per_page=1)
        except Refused:
            return False
        return True

    granted = dict(zip(probes, concurrently(readable, list(probes.values())), strict=True))
    granted |= {name.replace(":read", ":write"): False for name, may in granted.items() if not may}
    if not github.login.endswith("[bot]"):
        granted["checks:write"] = False
        if not github.about.get("permissions", {}).get("push", True):
            granted["actions:write"] = granted["statuses:write"] = False
    return granted
