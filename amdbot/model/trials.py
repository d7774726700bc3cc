"""What experiments have run for a PR's commit, and what more they may."""

from amdbot.model.base import Id, Value
from amdbot.model.ci import Job, Run
from amdbot.model.experiments import Experiment
from amdbot.model.failure import LogReading
from amdbot.model.identity import TestId


class DispatchedControl(Value):
    run: Run
    number: int
    tests: list[TestId] = []
    job: Job | None = None
    """None until it is listed, or if the run has no job that stands for ours."""
    reading: LogReading | None = None


class BaseJob(Value):
    """The same job in the base commit's own run."""

    run: Run
    """Without its jobs."""
    attempts: list[Job]
    """The latest last."""
    hazard: str = "its workflow has not been read"
    """Prose: why it must not be rerun. Empty if it may be."""


class Trials(Value):
    """Each dictionary is by red job."""

    dispatched: dict[Id, list[DispatchedControl]] = {}
    base_jobs: dict[Id, BaseJob] = {}
    passed_since: list[Experiment] = []
    """The repeats that turned a job green."""
    refused: list[Experiment] = []
    """Those that the provider, or a check before the start, has just refused."""
    spent: tuple[int, int] = (0, 0)
    """The jobs started for this commit, and for any in the last day."""
    command: str = ""
    """How the reader of the report asks for experiments."""
