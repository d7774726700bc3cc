"""Whether a failed step got through all of its work, or left some of it undone."""

import re
from itertools import takewhile

from amdbot.logs.input.text import LogText
from amdbot.logs.knowledge import STEPS
from amdbot.logs.results.attempts import Attempt
from amdbot.logs.results.steps import Section
from amdbot.model import Failure


def stopped_early(
    section: Section, attempts: list[Attempt], failures: list[Failure], text: LogText
) -> str | None:
    """Prose: why it did not. Only a test runner's summary, or a linter's list, shows that a step did."""
    for hit in section.marks("stopped"):
        return (hit.rule.summary or "The tool stopped early").replace("`", "'")
    summaries = [hit.line for hit in section.marks("finished")]
    last_failure = max((failure.headline.line for failure in failures if not failure.tests), default=0)
    running = [each for each in attempts if each.started and each.outcome is None and not each.undone]
    if any(failure.class_ != "lint" for failure in failures) and (
        not summaries or last_failure > summaries[-1] or any(each.first > summaries[-1] for each in running)
    ):
        return "The step stopped at this failure"
    if any(not failure.frames and not failure.tests for failure in failures):
        return "The check does not say which files it objects to"
    if section.title and not _ends_in_its_only_check(section, text):
        return "The step's script may have further checks, which the failure kept from running"
    return None


def _ends_in_its_only_check(section: Section, text: LogText) -> bool:
    """The last command runs a test runner or a linter itself. Through make or a script, more may follow."""
    echoed = takewhile(
        lambda line: not re.match(r"shell: |(?:with|env):$|##\[", line),
        text.texts(section.first + 1, section.output - 1),
    )
    script = "\n".join([*echoed, *section.commands(text)]) or (section.title or "").removeprefix("Run ")
    parts = (part.strip() for part in re.split(r"&&|;|\n", script.replace("\\\n", " ")))
    commands = [part for part in parts if not re.match(STEPS["idle_command"], part)]
    checks = [bool(re.match(STEPS["check_command"], command)) for command in commands]
    return sum(checks) == 1 and checks[-1]
