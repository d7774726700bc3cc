"""What a log says: failures, test results and figures."""

from typing import Literal

from pydantic import Field, computed_field

from amdbot.model.base import Value
from amdbot.model.classes import FailureClass, Trait, classes_with
from amdbot.model.identity import TestId
from amdbot.model.ranking import Ranking
from amdbot.model.selection import Selection
from amdbot.model.signature import ErrorLine, Signature
from amdbot.model.tally import Tally

Outcome = Literal["passed", "failed", "skipped", "not_reached", "disabled"]


class Line(Value):
    line: int
    """Counts line feeds in the raw log, from 1. It is 0 for text from an annotation or a step's name."""
    text: str


class Frame(Value):
    """A place that a traceback or a diagnostic names, relative to the repository where that is known."""

    path: str
    line: int | None = None
    function: str | None = None


class Threshold(Value):
    value: float
    limit: float

    @computed_field  # type: ignore[prop-decorator]
    @property
    def margin(self) -> float:
        """The distance from the limit, as a share of it."""
        return abs(self.value - self.limit) / (abs(self.limit) or 1)


class Failure(Value):
    class_: FailureClass = Field(alias="class")
    headline: Line
    fingerprint: str
    summary: str = ""
    """Prose, a few words: the class with what was extracted, such as both versions of a mismatch."""
    excerpt: list[Line] = []
    tests: list[TestId] = []
    frames: list[Frame] = []
    """Outermost first, so that the last is where it went wrong."""
    names: list[str] = []
    """The symbols, modules, flags and headers that the error says are missing or wrong."""
    details: dict[str, str] = {}
    """Such as `header`, `gpu`, `signal`, `found` and `expected`; for a gate, `gate`, `label`, `minutes`."""
    roots: list[str] = []
    """For a cascade, the jobs that it blames."""
    threshold: Threshold | None = None
    specific: bool = True
    """False for a bare timeout, kill or exit code, which says too little to equal another failure."""
    phase: Literal["setup", "build", "lint", "collection", "test", "unknown"] = "unknown"
    rule: str | None = None
    step: str | None = None
    url: str | None = None
    selection: Selection | None = Field(None, exclude_if=lambda selection: selection is None)
    """What the log says of how to run the first of `tests`. pytest needs only its id."""
    why: Ranking | None = Field(None, exclude_if=lambda why: why is None)
    """With `explain --why`: how its line was chosen."""

    def has(self, traits: Trait) -> bool:
        """Its class has any of these."""
        return self.class_ in classes_with(traits)


class TestResult(Value):
    """The last attempt's outcome. A test file has a result of its own, beside those of its cases."""

    __test__ = False  # For pytest, which collects every class of such a name.

    test: TestId
    outcome: Outcome
    retried: bool = False
    seconds: float | None = None
    url: str | None = None


class Measurement(Value):
    """An accuracy or speed figure that a test printed."""

    test: TestId
    name: str
    value: float
    limit: float | None = None


class Checkout(Value):
    """What the checkout step says it checked out."""

    commit: str
    """Perhaps abbreviated. For a merge, the head that was merged."""
    merged_into: str | None = None


class LogReading(Value):
    outcome: Literal["passed", "failed", "unknown"]
    """What the log shows of its job. A fragment with no sign of either is `unknown`."""
    failures: list[Failure] = []
    tests: list[TestResult] = []
    measurements: list[Measurement] = []
    signatures: dict[str, Signature] = {}
    """By fingerprint."""
    error_lines: list[ErrorLine] | None = None
    """None when they were not collected, or were too many. Such a log equals no other."""
    stopped_early: str | None = None
    """Prose: why the failed step did not get through its work."""
    checkouts: list[Checkout] = []
    """A runner that keeps its workspace names the previous job's commit first."""
    image: str | None = None
    packages: dict[str, str] = {}
    """The versions that the job installed, by name in lower case."""
    tested_nothing: bool = False
    """The test runner said that it found or ran no test."""
    tallies: list[Tally] = Field([], exclude_if=lambda tallies: not tallies)
    """The summaries of test runs in which nothing failed."""
    problem: str | None = None
    """Prose: why the log could not be read. Failures then come from annotations and steps alone."""
    report_problem: str | None = None
    """Prose: why its job's JUnit reports were not read."""
    retryable: bool = False
    """The problem may pass, so asking again can help."""
