"""Reads the tests' marks that matter in the part of a log that was scanned without `bulk` rules.

They are the start and the result of each test that printed an error, and the later runs of a failed one.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache
from operator import itemgetter

from amdbot.logs.input.colours import plain
from amdbot.logs.input.text import LogText
from amdbot.logs.rules.literals import Literals
from amdbot.logs.rules.matching import line_hits
from amdbot.logs.rules.rule import Hit, Rule, TimeBudget

_MAY_BE_A_TESTS_OUTPUT = (None, "failed", "traceback", "place")
_ENDS_A_RUN = ("finished", "no_tests", "step")
_ENDS_A_CASE = {"start", "passed", "failed", "skipped", "heading", "report", *_ENDS_A_RUN}
_FEW_NAMES = 30
"""Looking for so many names in a line takes as long as matching it."""


def marks_that_matter(
    hits: list[Hit], text: LogText, skipped: list[int], tests: Literals, budget: TimeBudget
) -> list[Hit]:
    """`hits` are in order, and `skipped` holds the indexes of consecutive chunks."""
    follower = _Follower(_SkippedLines(text, skipped, tests, budget))
    resumed = follower.lines.last + 1
    for hit in hits:
        if hit.line >= resumed:
            break
        follower.advance(hit.line, for_error=hit.rule.mark in _MAY_BE_A_TESTS_OUTPUT)
        follower.see(hit)
    follower.advance(resumed, for_error=True)
    return [hit for marks in follower.kept.values() for hit in marks]


class _SkippedLines:
    """Matches lines of the skipped chunks on demand."""

    def __init__(self, text: LogText, skipped: list[int], tests: Literals, budget: TimeBudget) -> None:
        self._text, self._skipped, self._tests, self._budget = text, skipped, tests, budget
        self._candidates = lru_cache(maxsize=4)(self._find_candidates)
        self._colour_matters = tests.in_colour()
        final = text.chunk(skipped[-1])
        self.last = final.first_line + final.data.count(b"\n", 0, -1)

    def marks(
        self, first: int, last: int, step: int = 1, is_wanted: Callable[[bytes], bool] = bool
    ) -> Iterator[list[Hit]]:
        """The marks of each wanted line that has any, from `first` to `last`; backwards with a step of -1."""
        for index in self._text.chunks_with(first, last)[::step] if first <= last else []:
            if not self._skipped[0] <= index <= self._skipped[-1]:
                continue
            lines, key = self._candidates(index), itemgetter(0)
            within = range(bisect_left(lines, first, key=key), bisect_right(lines, last, key=key))
            for number, line, rules in map(lines.__getitem__, within[::step]):
                if is_wanted(line) and (marks := line_hits(rules, number, line, self._budget)):
                    yield marks

    def _find_candidates(self, index: int) -> list[tuple[int, bytes, list[Rule]]]:
        chunk = self._text.chunk(index)
        data, candidates = plain(chunk.data, self._colour_matters), []
        number, counted = chunk.first_line, 0
        for start, line, rules in self._tests.lines(data):
            number, counted = number + data.count(b"\n", counted, start), start
            candidates.append((number, line, rules))
        return candidates


class _Follower:
    """Goes through the hits in order, and reads skipped lines only while a test's fate is open."""

    def __init__(self, lines: _SkippedLines) -> None:
        self.lines = lines
        self.kept: dict[int, list[Hit]] = {}
        self._reached = 0
        self._running: str | None = None
        """The case that started last, until the next mark ends its output."""
        self._known_to = 0
        """Up to this line, `_running` is right."""
        self._awaited: set[str] = set()
        self._failed: set[str] = set()

    def advance(self, line: int, *, for_error: bool) -> None:
        """Reads up to and including this line. For an error, it finds out which test printed it."""
        self._read_awaited(line)
        if for_error and not self._running:
            marks = next(self.lines.marks(self._known_to + 1, line, step=-1), None)
            # An error on a mark's own line may be no more than the test's name.
            if marks and (marks[-1].rule.mark == "start" or marks[0].line == line):
                self._keep(marks)
            self._known_to = max(self._known_to, line)

    def see(self, hit: Hit) -> None:
        mark, case = hit.rule.mark, hit.groups.get("case")
        if mark == "retry":
            self._awaited |= self._failed
        if mark not in _ENDS_A_CASE:
            return
        name = case or hit.groups.get("file") or self._running
        if mark in _ENDS_A_RUN:
            self._awaited.clear()
        elif mark == "start":
            self._awaited.update([case] if case else [])
        elif name:
            self._awaited.discard(name)
            if mark in ("passed", "skipped"):
                self._failed.discard(name)
            else:
                self._failed.add(name)
        if mark == "step":
            self._failed.clear()
        self._running = case if mark == "start" else None
        self._known_to = max(self._known_to, hit.line)

    def _read_awaited(self, line: int) -> None:
        first, self._reached = self._reached + 1, line
        if not self._awaited:
            return
        for marks in self.lines.marks(first, line, is_wanted=self._may_be_awaited):
            names = (mark.groups.get("case") or mark.groups.get("file") for mark in marks)
            if self._running or not self._awaited.isdisjoint(names):
                self._keep(marks)
            if not self._awaited:
                return

    def _may_be_awaited(self, line: bytes) -> bool:
        if self._running or len(self._awaited) > _FEW_NAMES:
            return True
        return any(name.encode() in line for name in self._awaited)

    def _keep(self, marks: list[Hit]) -> None:
        self.kept[marks[0].line] = marks
        for mark in marks:
            self.see(mark)
