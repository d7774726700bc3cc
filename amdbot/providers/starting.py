"""What a CI service offers for running a job at a commit of the base branch."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from amdbot.config.experiments import Dispatch
from amdbot.model import Run


@dataclass(frozen=True)
class JobOrder:
    """One run of one job at one commit. Equal orders are the same run, whoever gives them."""

    sha: str
    """In full."""
    workflow: str
    job: str
    tests: tuple[str, ...] = ()
    """None means the whole job."""
    number: int = 1
    """Raise it to run the same again."""

    @property
    def key(self) -> str:
        what = hashlib.sha256("\0".join([self.workflow, self.job, *sorted(self.tests)]).encode()).hexdigest()
        return f"amdbot-{self.sha[:12]}-{what[:12]}-{self.number}"

    def inputs(self, dispatch: Dispatch) -> dict[str, str]:
        tests = dispatch.test_lines(sorted(self.tests))
        return {
            name: template.format(sha=self.sha, job=self.job, tests=tests, key=self.key)
            for name, template in dispatch.inputs.items()
        }


@runtime_checkable
class JobStarter(Protocol):
    """Met by a `CiProvider` that can start jobs, whose `get_run` and `with_jobs` then read their state.

    Start jobs through `pipeline.starting.start_once`, which checks the order first.
    """

    def start_job(self, order: JobOrder, dispatch: Dispatch) -> Run:
        """The order's run, which is started unless it can be found. It asks for a start at most once.

        After `Temporary`, other than `RateLimited`, the run may have started and not be listed yet.
        The run's `sha` may be that of the dispatched definition, and not the order's.
        """

    def find_jobs(self, orders: Sequence[JobOrder], dispatch: Dispatch) -> dict[JobOrder, Run]:
        """The runs of the orders that were started, in their present state and without their jobs."""
