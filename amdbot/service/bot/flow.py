"""Workflows: work that outlasts a CI run, written as a plain function of steps and waits.

After a restart, the server calls the function again and hands it the results that its steps had. So the
function itself reads no clock and no provider, and a step must be safe to repeat.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from amdbot.model import Id
from amdbot.service.bot.session import Session
from amdbot.service.tasks import Task

P = ParamSpec("P")
T = TypeVar("T")

PATIENCE = timedelta(hours=24)


class Flow(Protocol):
    def step(self, work: Callable[Concatenate[Session, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Calls `work` until it succeeds or is given up, and stores its result by its annotated type."""

    def wait(self, until: datetime) -> str | None:
        """Sleeps until the next look at CI. Prose: why it did not, as when `until` has passed."""

    def submit(self, task: Task) -> None:
        """Queues a task. Only a task in a PR's own partition, such as `Refresh`, may post its report."""


def wait_for_runs(flow: Flow, pr: int, sha: str, attempts: dict[Id, int], asked: datetime) -> str | None:
    """Waits until one of the runs has ended that attempt. Prose: why the workflow is to end instead."""
    while not (why := flow.wait(asked + PATIENCE) or flow.step(why_outdated, pr, sha)):
        if flow.step(_has_one_ended, attempts):
            break
    return why


def why_outdated(session: Session, pr: int, sha: str) -> str | None:
    """Besides being useless, an old commit's rerun can cancel the new commit's run."""
    pull = session.forge.get_pull(pr)
    if not pull.open:
        return "the PR was closed"
    return "the PR has a new commit" if pull.head_sha != sha else None


def _has_one_ended(session: Session, attempts: dict[Id, int]) -> bool:
    runs = map(session.ci.get_run, attempts)
    return any(run.status == "completed" and run.attempt >= attempts[run.id] for run in runs)
