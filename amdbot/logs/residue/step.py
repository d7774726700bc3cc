"""What each line of a failed step is: whose test's, and whether it says anything of a failure."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from amdbot.logs.input.text import message_of
from amdbot.logs.knowledge import RESIDUE, WORDING
from amdbot.logs.rank.context import Context, Finding
from amdbot.logs.results.attempts import Attempt
from amdbot.logs.results.steps import Section
from amdbot.model import Failure

_LONGEST_TRIALS = 40
_NO_ERRORS = ("start", "planned", "disabled", "exit", "retry", "captured", "stopped")


class Cause(NamedTuple):
    failure: Failure
    finding: Finding


class _Spans:
    """Finds the test whose lines hold a given one."""

    def __init__(self, spans: Iterable[tuple[int, int, Attempt]]) -> None:
        self._spans = sorted(spans, key=lambda span: span[0])

    def at(self, line: int) -> Attempt | None:
        index = bisect_right(self._spans, line, key=lambda span: span[0])
        return self._spans[index - 1][2] if index and line <= self._spans[index - 1][1] else None


class FailedStep:
    """Its methods take a line's number."""

    def __init__(
        self, section: Section, attempts: list[Attempt], causes: list[Cause], context: Context
    ) -> None:
        self.section, self.attempts, self.causes, self.context = section, attempts, causes, context
        self.text = context.text
        self.line = cache(context.text.at)
        self.hits = {hit.line: hit for hit in section.hits if not hit.rule.mark and hit.line}
        self.marks = {hit.line: hit.rule.mark for hit in section.hits if hit.rule.mark not in (None, "error")}
        self.headlines = {finding.hit.line if failure.headline.line else 0 for failure, finding in causes}
        reported = section.marks("failed", "report", "heading")
        self._names_failed_test = {hit.line for hit in reported if hit.groups.keys() & {"file", "case"}}
        # A case that passed with no word of it cannot be told from the lines that follow it.
        ran = [each for each in attempts if each.started and (each.result or each.outcome != "passed")]
        self._owners = [
            _Spans((each.result.line, each.result.line, each) for each in attempts if each.result),
            _Spans((report.head.line, report.last, each) for each in attempts for report in each.reports),
            _Spans((each.first, each.last, each) for each in ran if not each.is_file),
            _Spans((each.first, each.last, each) for each in ran if each.is_file),
        ]

    def message(self, number: int) -> str:
        return message_of(self.line(number))

    def indent(self, number: int) -> int:
        """The spaces before its message, without the prefix of whatever relayed it."""
        text = self.line(number)
        before = text[: text.find(message_of(text))]
        return len(before) - len(before.rstrip())

    def owner(self, number: int) -> Attempt | None:
        return next((attempt for spans in self._owners if (attempt := spans.at(number))), None)

    def is_of_a_pass(self, number: int) -> bool:
        """It belongs to a test that passed in the end, or is one of the trials of something that did."""
        if owner := self.owner(number):
            return owner.undone or owner.outcome in ("passed", "skipped")
        if not re.search(RESIDUE["trial"], self.message(number)):
            return False
        for later in range(number + 1, min(number + _LONGEST_TRIALS, self.section.last) + 1):
            message = self.message(later)
            if not re.search(RESIDUE["trial"], message) and (
                self.is_good_news(later) or self.is_error_like(later)
            ):
                return self.is_good_news(later)
        return False

    def is_scaffolding(self, number: int) -> bool:
        """A frame, its source, or a ruler."""
        is_source = self.message(number - 1).startswith('File "') and self.indent(number) > self.indent(
            number - 1
        )
        return is_source or bool(re.match(RESIDUE["scaffolding"], self.message(number)))

    def is_good_news(self, number: int) -> bool:
        message = self.message(number)
        return bool(re.search(RESIDUE["good_news"], message)) and not re.search(RESIDUE["verdict"], message)

    def is_error_like(self, number: int) -> bool:
        message, mark, is_hit = self.message(number), self.marks.get(number), number in self.hits
        if (mark in _NO_ERRORS and not is_hit) or self.is_scaffolding(number):
            return False
        if number in self._names_failed_test and not (is_hit or self.owner(number)):
            return False  # It only names a test, whose result is known.
        if mark == "finished" or re.search(RESIDUE["verdict"], message):
            return True
        words = re.sub(RESIDUE["harmless"], "", re.sub(WORDING["path_or_pin"] + r"|\w+::\S+", "x", message))
        is_worded = re.search(RESIDUE["error_like"], words.lower()) and not re.match(
            RESIDUE["harmless"], message
        )
        return bool(is_hit or is_worded) and not self.context.is_noise(self.line(number))
