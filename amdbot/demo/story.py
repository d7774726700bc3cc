"""What happens in the example history, as `examples/history.toml` tells it."""

from datetime import UTC, datetime, timedelta
from functools import cache
from random import Random
from typing import TypeVar

from pydantic import Field

from amdbot.demo.reports import EXAMPLE_NAMES, example_triage
from amdbot.demo.snapshots import example_table
from amdbot.model import Failure, LogReading, Value
from amdbot.pipeline.result import Triage

T = TypeVar("T")

STEP = timedelta(hours=1, minutes=20)
"""From one commit to the next."""


def at_commit(values: dict[int, T], number: int) -> T:
    """Each value holds from the commit that is its key."""
    return values[max(first for first in values if first <= number)]


class JobPlan(Value):
    workflow: str
    name: str
    minutes: int
    tests: list[str] = Field(default_factory=list)
    images: dict[int, str] = Field(default_factory=lambda: {0: "rocm/sgl-dev:example"})


class Figure(Value):
    name: str
    means: dict[int, float]
    drift: float = 0
    spread: float
    limit: float


class Edit(Value):
    title: str
    path: str
    patch: str = "@@ -10,1 +10,1 @@\n-    depth = 2\n+    depth = 3"


class Fault(Value):
    """It fails the jobs that run its test or, if it has none, the jobs that run no test."""

    failure: Failure
    reading: LogReading = LogReading(outcome="failed")
    """Of the log that it was taken from, with which the engine compares a PR's."""
    since: int = 0
    chance: float | None = None

    def is_in(self, job: JobPlan) -> bool:
        return self.failure.tests[0] in job.tests if self.failure.tests else not job.tests

    def happens(self, number: int, random: Random) -> bool:
        return number >= self.since and (self.chance is None or random.random() < self.chance)


class Story(Value):
    start: datetime
    commits: int
    examples_pushed_at: int
    sick_runner: str
    retried_test: str
    pr_titles: list[str]
    runners: dict[str, list[str]]
    jobs: list[JobPlan]
    figures: dict[str, list[Figure]]
    routine_commits: list[Edit]
    notable_commits: dict[int, Edit]
    faults: dict[str, Fault]

    def commit(self, number: int) -> Edit:
        return self.notable_commits.get(number, self.routine_commits[number % len(self.routine_commits)])

    def runners_of(self, job: str) -> list[str]:
        return next(runners for word, runners in self.runners.items() if word in job)

    def fault_of(self, failure: Failure) -> str | None:
        named = self.faults.items()
        return next((name for name, fault in named if fault.failure.fingerprint == failure.fingerprint), None)

    def is_by_chance(self, failure: Failure) -> bool:
        return self.fault_of(failure) in ("hang", "flake")

    def faults_in(self, job: JobPlan, number: int, runner: str, random: Random) -> list[Fault]:
        hang = self.faults["hang"]
        if runner == self.sick_runner and hang.happens(number, random):
            outside_tests = hang.failure.model_copy(update={"tests": []})
            return [hang if hang.is_in(job) else hang.model_copy(update={"failure": outside_tests})]
        others = [fault for fault in self.faults.values() if fault is not hang]
        return [fault for fault in others if fault.is_in(job) and fault.happens(number, random)]


@cache
def load_story() -> tuple[Story, list[Triage]]:
    """The story, which ends now, and the example PRs as they were pushed during it."""
    table = example_table("history")
    start = datetime.now(UTC).replace(microsecond=0) - STEP * (table["commits"] + 1)
    pushed = start + STEP * (table["examples_pushed_at"] + 1)
    examples = [example_triage(name, pushed) for name in EXAMPLE_NAMES]
    readings = {
        job.name: example.readings[job.id]
        for example in examples
        for job in example.evidence.snapshot.jobs.values()
        if job.state == "failed"
    }
    for fault in table["faults"].values():
        if reading := "like" in fault and readings[fault["like"]]:
            failure = reading.failures[0].model_copy(update={"url": None})
            fault |= {"failure": failure, "reading": reading}
    return Story.model_validate(table | {"start": start}), examples
