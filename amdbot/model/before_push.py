"""The tests of a change that is not pushed yet, as `amdbot tests --json` gives them."""

from typing import Literal, get_args

from pydantic import Field

from amdbot.model.base import Value

When = Literal["pr", "optional", "push", "nightly", "manual", "disabled", "none_found"]
"""When CI runs it. `optional` is on a PR, once someone asks. `none_found`: no job is seen to run it."""
SOONEST_FIRST: tuple[When, ...] = get_args(When)
SHOWN_TESTS = 5


class Suite(Value):
    """A registry's suite, a pipeline's step, or else a workflow's job."""

    name: str
    hardware: str = ""
    when: When
    note: str = ""
    """Prose: why it does not run on every PR, where more is known than `when`."""
    workflow: str | None = None
    dispatch: str | None = None
    """A shell command or, when it starts with `/`, a comment on the PR."""
    tests: list[str] = []
    depends_on: list[str] = []
    """The changed files that a step declares."""


class TestLink(Value):
    __test__ = False  # For pytest, which collects every class of such a name.

    path: str
    how: str
    why: str
    """Prose."""


class PlannedTest(Value):
    path: str
    covers: list[TestLink]
    when: dict[str, When]
    """By hardware, the soonest of its suites. The key is empty where the hardware is not known."""
    command: str | None = None


class TestPlan(Value):
    __test__ = False

    schema_: int = Field(1, alias="schema")
    base: str | None = None
    changed: list[str]
    tests: list[PlannedTest] = []
    """Changed tests, then each changed file's closest test, then each one's next, and so on."""
    suites: list[Suite] = []
    untested: list[str] = []
    """Changed source files to which no test is close."""
    not_sought: list[str] = []
    """The other changed files without a test: docs, settings, data, removed files and edits of comments."""
    warnings: list[str] = []
    """Prose."""
    commands: list[str] = []
    """They run all of `tests`, from the repository's root."""
    first_commands: list[str] = []
    """The same for the first few tests, which a screen shows."""
    comments: list[str] = []
    """On the PR, these start those first few."""
