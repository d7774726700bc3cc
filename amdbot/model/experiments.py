"""An experiment, as the JSON gives it."""

from typing import Literal

from amdbot.model.base import Id, Value
from amdbot.model.identity import TestId


class Experiment(Value):
    """One more run of a red job: a `repeat` with the change, or a `control` without it."""

    kind: Literal["repeat", "control"]
    job: str
    commit: str
    state: Literal["due", "waiting", "running", "done", "blocked"]
    """A `waiting` one can start once the run that it would rerun has ended."""
    runner_minutes: int
    """As expected from the job's own time."""
    workflow: str = ""
    tests: list[TestId] = []
    """None means the whole job."""
    outcome: Literal["passed", "failed", "none"] | None = None
    text: str = ""
    """Prose: what it showed, or why it is blocked."""
    suspicious: bool = False
    """It passed, but the change may be what made the failure come and go."""
    url: str | None = None
    run_id: Id | None = None
    attempt: int = 1
    """Of that run: the one that holds, or will hold, the result."""
    dispatch: int | None = None
    """Its place among the dispatched runs of this job, commit and tests. None for a rerun."""

    @property
    def is_going(self) -> bool:
        return self.state in ("waiting", "running")
