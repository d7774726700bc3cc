"""What the token may do."""

from contextlib import closing

from amdbot.config import Settings
from amdbot.model import Value
from amdbot.providers.buildkite.client import Client

SCOPES = {
    "read_builds": ("read builds and their jobs", True),
    "read_build_logs": ("read logs", True),
    "read_artifacts": ("read test reports", False),
    "write_builds": ("retry jobs and start builds", False),
}
"""Each with its purpose, and whether a report needs it."""


class _Token(Value):
    scopes: list[str]


def missing_scopes(settings: Settings) -> dict[str, tuple[str, bool]]:
    with closing(Client(settings)) as client:
        held = client.api.get(_Token, "access-token").scopes
    return {scope: about for scope, about in SCOPES.items() if scope not in held}
