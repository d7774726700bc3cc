"""What the analysis of one log works with, and what it finds."""

import re
from dataclasses import dataclass, field

from amdbot.config import Profile
from amdbot.logs.input.text import LogText, message_of
from amdbot.logs.knowledge import CLASSES, MESSAGES
from amdbot.logs.rank.ranker import Candidate, Ranker
from amdbot.logs.rank.wording import shape, wording_of
from amdbot.logs.results.attempts import Attempt
from amdbot.logs.rules.rule import Hit, Rule, TimeBudget
from amdbot.logs.rules.scanner import Scanner
from amdbot.model import FailureClass

UNEXPLAINED = Rule("", broad=True)
"""Stands for the rule of a line that was picked by its wording or its place."""
LAST_RESORT = Rule("", specific=False)
"""For a line that is shown only because there is no better."""
UNREAD = Rule("more-failures", specific=False)
"""For the failures that were counted and not read."""


@dataclass
class Context:
    text: LogText
    scanner: Scanner
    profile: Profile
    budget: TimeBudget
    passing: frozenset[int] = frozenset()
    """The shapes of the lines in a passing log of the same job."""
    to_compare: bool = True
    """The failures will be judged, and need their signatures."""
    why: bool = False
    """Each failure is to say how its line was chosen."""
    ranker: Ranker = field(default_factory=Ranker)
    _noise: dict[tuple[str, bool], bool] = field(default_factory=dict)

    def is_noise(self, text: str, against: Rule = UNEXPLAINED) -> bool:
        if (text, against.own) not in self._noise:
            self._noise[text, against.own] = self.scanner.noise(text, self.budget, against) is not None
        return self._noise[text, against.own]

    def severe_class(self, message: str) -> FailureClass | None:
        hint = self.scanner.hint(message, self.budget)
        return hint.class_ if hint and not hint.broad and hint.class_ in CLASSES["severe"] else None

    def errors_by_wording(self, first: int, last: int) -> list[Hit]:
        """The lines that read as errors, less noise and those that a passing log has too."""
        lines = self.text.numbered(first, last)
        return [unexplained(number, text) for number, text in lines if self.reads_as_error(text)]

    def reads_as_error(self, text: str) -> bool:
        return wording_of(text).is_error_like and not self.is_noise(text) and shape(text) not in self.passing

    def error_in(self, line: int, text: str) -> Hit | None:
        return next((hit for hit in self.scanner.match(line, text, self.budget) if not hit.rule.mark), None)


@dataclass
class Finding:
    """A cause, before it is described."""

    hit: Hit
    first: int
    last: int
    """It was found between `first` and `last`, and nothing beyond belongs to it."""
    attempts: list[Attempt] = field(default_factory=list)
    siblings: list[Hit] = field(default_factory=list)
    """The other errors of the same compiler or linter."""
    effects: list[Hit] = field(default_factory=list)
    headline: Hit | None = None
    """The line to show, if it is not `hit`. It has no part in the failure's identity."""
    ranking: list[Candidate] = field(default_factory=list)
    """The likeliest line first. Where the ranker had no say, it is filled only for `Context.why`."""
    by_ranker: bool = False


def unexplained(line: int, text: str, rule: Rule = UNEXPLAINED) -> Hit:
    return Hit(rule, line, text, message_of(text), {})


def is_assertion(message: str) -> bool:
    return bool(re.match(MESSAGES["assertion"], message))
