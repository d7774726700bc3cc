"""The one check that a repository can require in place of its CI jobs."""

from typing import Literal

from amdbot.model.base import Value

GATE_CHECK = "amdbot/gate"
QUEUE_CHECK = "merge queue"
"""Stands among a PR's required checks when the merge queue threw it out, and no run says why."""

GateState = Literal["success", "pending", "failure"]


class MergeGate(Value):
    sha: str
    state: GateState
    """`pending` can end by itself. `failure` needs a push, a rerun or a person."""
    text: str
    """Prose."""
    known_issues: list[str] = []
    """The keys of those that it relies on."""
