"""A rule, and what it makes of one line. docs/rules.md describes the keys."""

import re
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from amdbot.model import FailureClass

Rank = Literal["root", "cause", "symptom", "ending", "noise", "hint"]
Mark = Literal[
    "step", "group_end", "cleanup", "error", "exit", "image", "job", "gap", "checkout", "installed",
    "planned", "disabled", "start", "passed", "failed", "skipped", "heading", "report", "captured",
    "finished", "no_tests", "stopped", "retry", "flaky", "recovered", "measurement",
    "traceback", "chained", "fatal", "place", "probe",
]  # fmt: skip
Phase = Literal["setup", "build", "lint", "collection", "test", "unknown"]
_Compiled = tuple[Any, list[tuple[int, str]]]
"""A pattern, with the number and the name of each named group."""

UNTRUSTED_SECONDS = 2.0
"""For all of a repository's own rules, on one log."""


class OutOfTime(Exception):
    """Its argument is the rule's name."""


@dataclass
class TimeBudget:
    """The time that untrusted rules have left on one log."""

    left: float = UNTRUSTED_SECONDS


@dataclass(eq=False)
class Rule:
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    name: str
    contains: list[str] = field(default_factory=list)
    pattern: str | None = None
    unless: str | None = None
    class_: FailureClass = "unknown"
    rank: Rank = "cause"
    mark: Mark | None = None
    broad: bool = False
    bulk: bool = False
    specific: bool = True
    after: list[FailureClass] = field(default_factory=list)
    phase: Phase | None = None
    summary: str | None = None
    extract: list[str] = field(default_factory=list)
    details: dict[str, str] = field(default_factory=dict)
    matches: list[str] = field(default_factory=list)
    ignores: list[str] = field(default_factory=list)
    origin: str = ""
    own: bool = False
    """It comes from the user's profile or packs."""
    trusted: bool = True

    @cached_property
    def literals(self) -> list[tuple[str, bool]]:
        """Each with whether its case is ignored: not for a mark, nor for a code such as ENOSPC."""
        exact = [(text, bool(self.mark) or text == text.upper()) for text in self.contains]
        return [(text, False) if as_is else (text.encode().lower().decode(), True) for text, as_is in exact]

    def find(self, line: str) -> int:
        """Where one of its literals stands, or -1."""
        lowered = line if self.mark else line.encode(errors="replace").lower().decode()
        for literal, any_case in self.literals:
            if (position := (lowered if any_case else line).find(literal)) >= 0:
                return position
        return -1

    def groups(self, message: str, budget: TimeBudget) -> dict[str, str] | None:
        """The pattern's named groups, or None if the patterns turn the line down."""
        groups = {} if self.pattern is None else self.search(self.pattern, message, budget)
        if groups is None or (self.unless and self.search(self.unless, message, budget) is not None):
            return None
        return groups

    def match(self, line: str, message: str, budget: TimeBudget) -> dict[str, str] | None:
        return None if self.contains and self.find(line) < 0 else self.groups(message, budget)

    def search(self, pattern: str, text: str, budget: TimeBudget) -> dict[str, str] | None:
        compiled, names = self._cache.get(pattern) or self._compile(pattern)
        found = compiled.search(text) if self.trusted else self._timed(compiled, text, budget)
        if found is None:
            return None
        return {name: value for index, name in names if (value := found[index])}

    def _timed(self, compiled: Any, text: str, budget: TimeBudget) -> Any:
        started = time.thread_time()
        try:
            if budget.left > 0:
                return compiled.search(text, timeout=budget.left, concurrent=True)
        except TimeoutError:
            pass
        finally:
            budget.left -= time.thread_time() - started
        raise OutOfTime(self.name)

    @cached_property
    def _cache(self) -> dict[str, _Compiled]:
        return {}

    def _compile(self, pattern: str) -> _Compiled:
        # On first use: a log needs few of the rules.
        compiled = compile_pattern(pattern, trusted=self.trusted)
        # A digit after a name lets alternatives capture the same thing: `path`, `path2`.
        names = [(index, name.rstrip("0123456789")) for name, index in compiled.groupindex.items()]
        self._cache[pattern] = compiled, names
        return compiled, names


def compile_pattern(pattern: str, *, trusted: bool) -> Any:
    if trusted:
        return re.compile(pattern)
    import regex  # Unlike `re`, it can be stopped.

    return regex.compile(pattern, cache_pattern=False)


@dataclass(slots=True, eq=False)
class Hit:
    """A line that a rule matched."""

    rule: Rule
    line: int
    text: str
    message: str
    groups: dict[str, str]
    traceback: int = 0
    """For an exception, the line on which its traceback starts, or the first traceback of its chain."""
    fatal: bool = False
    """The log says that it took its process down."""

    @property
    def flagged(self) -> bool:
        """The runner took it for an error."""
        return self.text.startswith("##[error]")
