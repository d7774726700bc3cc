"""The profile's `[experiments]`: how jobs are started at commits of the base branch, and how many."""

import re
from collections.abc import Sequence
from string import Formatter
from typing import Annotated

from pydantic import AfterValidator, Field

from amdbot.config.section import Section, matches


def is_plain_test(test: str) -> bool:
    """A PR's log names its tests, and a dispatched workflow may put them into a command."""
    return bool(re.fullmatch(r"\w[\w./:+=,@\[\]-]{0,299}", test, re.ASCII)) and ".." not in test


def _only(*names: str) -> AfterValidator:
    def check(template: str) -> str:
        for _, name, spec, conversion in Formatter().parse(template):
            if name is not None and (name not in names or spec or conversion):
                raise ValueError(f"may use only {', '.join(f'{{{name}}}' for name in names)}")
        return template

    return AfterValidator(check)


class Dispatch(Section):
    """A workflow or pipeline that runs one job, or some of its tests, at a commit that it is given."""

    workflow: str = Field(min_length=1)
    jobs: list[str] = ["*"]
    """Patterns for the `workflow / job` that it stands in for, in lower case."""
    inputs: dict[str, Annotated[str, _only("sha", "job", "tests", "key")]] = Field(
        default={"sha": "{sha}", "job": "{job}", "tests": "{tests}", "key": "{key}"}
    )
    test: Annotated[str, _only("id", "file", "case")] = "{id}"
    """One line of `{tests}`. `{case}` is `Class.method`."""
    test_root: str = ""
    """The folder that `{id}` and `{file}` are relative to."""
    whole_job: bool = True
    """With no tests named, it runs all of the job."""

    wrapper_lines: list[str] = []
    """Patterns for what the job's own script prints about any failed test, and this workflow does not."""

    def takes(self, name: str) -> bool:
        return any(f"{{{name}}}" in template for template in self.inputs.values())

    def test_lines(self, tests: Sequence[str]) -> str:
        lines = []
        for test in tests:
            test_id = test.removeprefix(f"{self.test_root.strip('/')}/")
            file, _, case = test_id.partition("::")
            lines.append(self.test.format(id=test_id, file=file, case=case.replace("::", ".")).strip())
        return "\n".join(dict.fromkeys(lines))


class Experiments(Section):
    automatic: bool = False
    """The bot settles a PR's open rows unasked."""
    jobs_per_commit: int = Field(8, ge=0, le=100)
    jobs_per_day: int = Field(40, ge=0, le=10_000)
    dispatch: list[Dispatch] = []

    def why_over(self, of_commit: int, of_day: int) -> str | None:
        """Which budget so many jobs would exceed."""
        if of_commit > self.jobs_per_commit:
            return f"The commit's budget is spent (experiments.jobs_per_commit = {self.jobs_per_commit})"
        if of_day > self.jobs_per_day:
            return f"The day's budget is spent (experiments.jobs_per_day = {self.jobs_per_day})"
        return None

    def dispatch_for(self, workflow: str, job: str) -> Dispatch | None:
        name = f"{workflow} / {job}".lower()
        return next((dispatch for dispatch in self.dispatch if matches(name, dispatch.jobs)), None)
